//! redis_commands
