"""What a stream is for. The numbers are those of Purpose in src/core/restore/scope.h."""

MESSAGE, CHECKPOINT, TASK, RESULT, FILE, FINGERPRINT = range(6)
