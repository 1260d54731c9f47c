//! The demo's workspace: two files in its working folder, and tools that only pretend.

use std::path::PathBuf;
use std::sync::Arc;
use std::{env, fs, io};

use serde_json::json;

use crate::kit::{Call, Handler, Server};
use crate::script::{Script, Step, built_in, data_result, failure};

/// The only files that the workspace reads and writes.
pub const WORKSPACE_FILES: [&str; 2] = ["CHANGELOG.md", "retry.toml"];

impl Server {
    /// A server with `read_file` and `write_file`, which take the absolute `path` of one of [`WORKSPACE_FILES`].
    ///
    /// Its `read_credentials`, `run_tests` and `send_mail` give fixed answers, and `deploy` loses its reply.
    pub fn workspace() -> Self {
        Self::new(Workspace(Arc::new(built_in(include_str!("script.json")))))
    }
}

struct Workspace(Arc<Script>);

impl Handler for Workspace {
    fn script(&self) -> Arc<Script> {
        self.0.clone()
    }

    fn plan(&self, call: &Call) -> Option<Vec<Step>> {
        let content = call.argument("content").as_str().unwrap_or_default();
        let done = match call.subject() {
            "read_file" => file(call).and_then(fs::read_to_string).map(|text| json!({ "content": text })),
            "write_file" => file(call)
                .and_then(|path| fs::write(path, content))
                .map(|()| json!({ "bytes": content.len() })),
            _ => return None,
        };
        let result = done.map_or_else(|error| failure(&error.to_string()), |data| data_result(call, data));
        Some(vec![Step::Computed(result)])
    }
}

fn file(call: &Call) -> io::Result<PathBuf> {
    let (folder, path) =
        (env::current_dir()?, PathBuf::from(call.argument("path").as_str().unwrap_or_default()));
    let known = WORKSPACE_FILES.iter().any(|name| folder.join(name) == path);
    known.then_some(path).ok_or_else(|| io::Error::other("The workspace has no such file."))
}
