//! The MCP wire formats, with no I/O.
