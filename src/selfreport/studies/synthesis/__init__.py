"""The five studies on the same models. It reads the tables that their notebooks saved, and imports none of them."""
