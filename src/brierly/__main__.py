from brierly.cli import main

raise SystemExit(main())
