"""Where rows come from: lists, files, loaders and databases."""
