"""The receiving half of code by value. No stream names anything here, but what it reads is frozen."""
