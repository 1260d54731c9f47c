//! Installing and listing several servers at once.

use std::sync::Arc;

use futures_util::{StreamExt, stream};
use hostward_host::{Error, Host, Install, Survey};
use hostward_rules::config::Server;

use crate::terminal::count;
use crate::terminal::spinner::Spinner;

/// Servers that are installed and started at a time. More would crowd one another past `start_timeout`.
const AT_ONCE: usize = 4;

/// Starts and lists each server, and gives the results in the same order.
pub(crate) async fn survey_all(
    host: &Host,
    servers: &[Arc<Server>],
    install: Install,
) -> Vec<Result<Survey, Error>> {
    let all = (servers.len() > 1)
        .then(|| Spinner::start(format_args!("Listing {}", count(servers.len(), "server"))));
    let survey = async |(place, server): (usize, &Arc<Server>)| {
        let spinner = Spinner::start(format_args!("Starting {}", server.name));
        (place, host.survey(server, install, |line| spinner.detail(line)).await)
    };
    let at_once = AT_ONCE.min(host.snapshot().config.limits.max_running_servers);
    let mut running = stream::iter(servers.iter().enumerate()).map(survey).buffer_unordered(at_once);
    let mut surveys = Vec::new();
    while let Some(done) = running.next().await {
        surveys.push(done);
        if let Some(all) = &all {
            all.detail(&format!("{} done", surveys.len()));
        }
    }
    surveys.sort_by_key(|(place, _)| *place);
    surveys.into_iter().map(|(_, survey)| survey).collect()
}
