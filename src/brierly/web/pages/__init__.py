"""The pages. Each reads a form, calls the library and fills a template."""
