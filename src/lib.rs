//! Hostward is an MCP host runtime.
