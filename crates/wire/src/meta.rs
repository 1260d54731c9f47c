//! Keys of `_meta`: the protocol's, then Hostward's own.

/// On a request: its revision.
pub const PROTOCOL_VERSION: &str = "io.modelcontextprotocol/protocolVersion";
/// On a request: what the client can be asked for, during this request alone.
pub const CLIENT_CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
/// On a request: what the client calls itself.
pub const CLIENT_INFO: &str = "io.modelcontextprotocol/clientInfo";
/// On a request: the least severe log message that is wanted.
pub const LOG_LEVEL: &str = "io.modelcontextprotocol/logLevel";
/// On a request: progress is wanted, under this token.
pub const PROGRESS_TOKEN: &str = "progressToken";
/// On a result: what the server calls itself.
pub const SERVER_INFO: &str = "io.modelcontextprotocol/serverInfo";
/// On every message of a listen stream: the id of the request that opened it.
pub const SUBSCRIPTION_ID: &str = "io.modelcontextprotocol/subscriptionId";
/// The name of the tasks extension.
pub const TASKS_EXTENSION: &str = "io.modelcontextprotocol/tasks";
/// W3C Trace Context and Baggage.
pub const TRACE_KEYS: [&str; 3] = ["traceparent", "tracestate", "baggage"];

/// What every key of ours starts with. A server's keys that do are removed.
pub const OWN_PREFIX: &str = "hostward/";
/// On a result: where its content came from.
pub const PROVENANCE: &str = "hostward/provenance";
/// On a refusal: its outcome, rule and call id.
pub const DECISION: &str = "hostward/decision";
/// On a request: the context that it belongs to.
pub const CONTEXT: &str = "hostward/context";
