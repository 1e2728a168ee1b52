"""`report`: what a journal says of the guards, and what would mend them."""
