"""Labels that need decoding: character spans and multi-hot flags, and checks on them."""
