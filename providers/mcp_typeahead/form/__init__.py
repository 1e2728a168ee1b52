"""A prompt, template or tool as a form: one service, behind a page and a terminal form."""
