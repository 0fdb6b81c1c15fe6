"""Knowledge distillation: a teacher labels raw texts, and a small student learns from them."""
