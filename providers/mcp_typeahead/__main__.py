from mcp_typeahead.cli import main

if __name__ == "__main__":
    main()
