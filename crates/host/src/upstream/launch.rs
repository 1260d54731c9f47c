//! From a server's config to what its client and its sandbox need.

use std::path::PathBuf;
use std::sync::Arc;

use hostward_client::{Fault, HttpMode, Launched, Launcher, Limits, Spec, Transport};
use hostward_rules::config::{Command, Endpoint, EraChoice, HttpTransport, Launch, Server};
use hostward_sandbox::{Openings, Package, Plan, Policy, Sandbox};
use hostward_store::Digest;
use hostward_wire::{Capabilities, Era};

use super::package::{self, locked_version};
use crate::local::{git, guarded_repository};
use crate::project::{Site, is_trusted};
use crate::{Host, Principal, Snapshot, environment, faults};

/// How `principal` reaches `server`.
pub(crate) fn spec(
    host: &Host,
    snapshot: &Snapshot,
    server: &Server,
    principal: &str,
    openings: &Openings,
) -> Result<Spec, String> {
    let site = Site::of(snapshot, server).map_err(|obstacle| unusable(server, obstacle))?;
    let spec = spec_at(host, snapshot, server, principal, openings, site, None)?;
    if let Some(remark) = snapshot.project_remark(server) {
        tracing::warn!("{remark}");
    }
    Ok(Spec { roots: snapshot.project.roots_for(server), ..spec })
}

/// How a survey reaches `server`, and the empty folder that it is given for the project. A `version` replaces the
/// package version in the lock file.
pub(crate) fn survey_spec(
    host: &Host,
    snapshot: &Snapshot,
    server: &Server,
    version: Option<String>,
) -> Result<(Spec, Option<PathBuf>), String> {
    let site = empty_site(snapshot, server)?;
    let project = site.as_ref().map(|site| site.folder.clone());
    Ok((
        spec_at(host, snapshot, server, &Principal::local().name, &Openings::default(), site, version)?,
        project,
    ))
}

/// Refuses a request if the project keeps `server` from working. The error is fit for a model.
pub(crate) fn check_project(snapshot: &Snapshot, server: &Server) -> Result<(), String> {
    if !matches!(&server.launch, Launch::Command(command) if command.names_project()) {
        return Ok(());
    }
    Site::of(snapshot, server)
        .map(drop)
        .map_err(|obstacle| format!("Server \"{}\" cannot be used here: {obstacle}.", server.name))
}

fn empty_site(snapshot: &Snapshot, server: &Server) -> Result<Option<Site>, String> {
    Site::empty(snapshot, server)
        .map_err(|error| unusable(server, format!("making an empty project: {error}")))
}

fn spec_at(
    host: &Host,
    snapshot: &Snapshot,
    server: &Server,
    principal: &str,
    openings: &Openings,
    site: Option<Site>,
    version: Option<String>,
) -> Result<Spec, String> {
    let transport = match &server.launch {
        Launch::Command(command) => {
            let mut plan = plan(host, snapshot, server, site.as_ref().map_or(command, |site| &site.command))?;
            if let Some(package) = plan.package.as_mut().filter(|_| version.is_some()) {
                package.version = version;
            }
            plan.tenant = tenant(host, principal);
            faults::observe(host, snapshot, server, &mut plan);
            let install = server.dangerous_unpinned;
            let mut sandbox = host.sandbox().clone();
            if command.sandbox.ask_hosts {
                sandbox = sandbox.with_openings(openings.clone());
            }
            let repository = guarded_repository(snapshot, server);
            Transport::Stdio(Arc::new(Sandboxed { sandbox, plan, site, repository, install }))
        }
        Launch::Endpoint(endpoint) => {
            let expanded = endpoint.expand(&|reference| snapshot.look_up(reference));
            let expanded = expanded.map_err(|error| unusable(server, error))?;
            let mode = match endpoint.transport {
                HttpTransport::Auto => HttpMode::Auto,
                HttpTransport::Http => HttpMode::Http,
                HttpTransport::Sse => HttpMode::Sse,
            };
            Transport::Http {
                url: expanded.url.into(),
                headers: expanded.headers.into_iter().collect(),
                mode,
            }
        }
    };
    let limits = &snapshot.config.limits;
    let mut spec = Spec::new(server.name.as_str(), transport);
    if let Launch::Endpoint(Endpoint { extra_ca: Some(path), .. }) = &server.launch {
        let pem =
            std::fs::read(path).map_err(|error| unusable(server, format!("{}: {error}", path.display())))?;
        spec.extra_ca = Some(pem.into());
    }
    spec.era = match server.era {
        EraChoice::Auto => None,
        EraChoice::Modern => Some(Era::Modern),
        EraChoice::Legacy => Some(Era::Legacy),
    };
    spec.era_hint = snapshot
        .lock
        .servers
        .get(&server.name)
        .filter(|pin| pin.covers(server))
        .and_then(|pin| pin.hints.era());
    spec.may_request = may_request(server);
    spec.start_timeout = server.start_timeout;
    spec.idle_timeout = server.idle_timeout;
    spec.limits = Limits {
        max_message: limits.max_message,
        max_depth: limits.max_depth,
        max_tools: limits.max_tools,
        max_pages: limits.max_pages,
        max_queued_calls: limits.max_queued_calls,
        max_buffered: limits.max_buffered,
        max_running_servers: limits.max_running_servers,
    };
    spec.replies = host.0.pool.buffers(principal).replies;
    spec.processes = host.0.pool.processes.clone();
    Ok(spec)
}

/// Names the home of anyone but the operator. It is hashed, since a token's subject may be any text.
pub(crate) fn tenant(host: &Host, principal: &str) -> Option<String> {
    (principal != Principal::local().name)
        .then(|| host.store().keys().hash("home", &[principal.as_bytes()]).to_string())
}

/// What `server` may ask a caller for.
pub(crate) fn may_request(server: &Server) -> Capabilities {
    server.may_request.capabilities() | Capabilities::TASKS
}

/// How to install `server`. The empty project is gone again, since an installer gets none of the server's grants.
pub(crate) fn survey_plan(
    host: &Host,
    snapshot: &Snapshot,
    server: &Server,
    command: &Command,
) -> Result<Plan, String> {
    let site = empty_site(snapshot, server)?;
    plan(host, snapshot, server, site.as_ref().map_or(command, |site| &site.command))
}

/// How to start `server`, with the package version that the lock file has for it.
fn plan(host: &Host, snapshot: &Snapshot, server: &Server, command: &Command) -> Result<Plan, String> {
    let expanded = command.expand(&|reference| snapshot.look_up(reference));
    let expanded = expanded.map_err(|error| unusable(server, error))?;
    let files = host.files();
    let program = expanded.program.to_string_lossy();
    let mut plan = Plan::new(server.name.as_str(), program, files.server_folder(&server.name));
    (plan.package, plan.args) = package::requested(snapshot, server, &expanded.program, &expanded.args);
    plan.env = environment::inherited(command);
    plan.env.extend(expanded.env);
    plan.cwd = expanded.cwd;
    plan.trusts_project =
        plan.cwd.iter().flat_map(std::fs::canonicalize).any(|cwd| is_trusted(snapshot, &cwd));

    let hosts: Result<_, hostward_sandbox::PatternError> =
        command.sandbox.hosts.iter().map(|host| host.parse()).collect();
    let own = [files.config.clone(), files.lock(), files.profiles(), files.home.clone()];
    plan.policy = Policy {
        enabled: command.sandbox.enabled,
        read: command.sandbox.read.clone(),
        write: command.sandbox.write.clone(),
        read_only: Vec::new(),
        protected: own.iter().chain(&snapshot.secret_files).chain(&snapshot.config.policy).cloned().collect(),
        hosts: hosts.map_err(|error| unusable(server, error))?,
        limits: super::limits::of(&command.sandbox),
    };
    Ok(plan)
}

/// A failure in words for the operator, with the ways in which the sandbox may have caused it.
pub(crate) fn for_operator(
    host: &Host,
    snapshot: &Snapshot,
    name: &str,
    error: &hostward_client::Error,
) -> String {
    let mut text = error.for_operator();
    // A program that never ran has not complained of anything, and a limit is its own cause.
    let is_explained = matches!(error.fault(), Fault::Launch | Fault::Limit { .. });
    let server = snapshot.config.servers.get(name).filter(|_| !is_explained);
    let mut hints = server.map(|server| sandbox_hints(host, snapshot, server, &text)).unwrap_or_default();
    let is_confined = server
        .is_some_and(|server| matches!(&server.launch, Launch::Command(command) if command.sandbox.enabled));
    if is_confined && error.revision().is_none() {
        let has_no_cause = hints.is_empty();
        hints
            .push(format!("`hostward doctor --fix {name}` offers whatever the sandbox was seen to deny it."));
        if has_no_cause {
            hints.push(format!(
                "The sandbox was not seen to deny it anything, so the server itself may be broken. If its command works \
                 in a terminal, try `enabled = false` under [servers.{name}.sandbox]."
            ));
        }
    }
    for hint in hints {
        text.push_str("\n  hint: ");
        text.push_str(&hint);
    }
    snapshot.masker.mask(&text).into_owned()
}

/// Guesses from `output`, a server's complaint, at what its sandbox denied it.
fn sandbox_hints(host: &Host, snapshot: &Snapshot, server: &Server, output: &str) -> Vec<String> {
    current_plan(host, snapshot, server).map(|plan| plan.explain(output)).unwrap_or_default()
}

/// How a call would start `server` now, if it is a local one that can be started.
pub(crate) fn current_plan(host: &Host, snapshot: &Snapshot, server: &Server) -> Option<Plan> {
    let Launch::Command(command) = &server.launch else { return None };
    let site = Site::of(snapshot, server).ok().flatten();
    plan(host, snapshot, server, site.as_ref().map_or(command, |site| &site.command)).ok()
}

/// Differs whenever a running connection would have to be made anew.
pub(super) fn fingerprint(host: &Host, snapshot: &Snapshot, server: &Server) -> Digest {
    let values: Vec<_> =
        server.launch.values().into_iter().map(|value| snapshot.expand(value).ok()).collect();
    let settings = (
        (
            &server.launch,
            values,
            locked_version(snapshot, server),
            &snapshot.secret_files,
            &snapshot.config.policy,
        ),
        (server.era, server.start_timeout, server.idle_timeout, &server.rate, &server.may_request),
        (server.dangerous_unpinned, &snapshot.config.limits),
        (
            Site::of(snapshot, server).map(|site| site.map(|site| site.folder)),
            snapshot.project.roots_for(server),
            guarded_repository(snapshot, server),
        ),
    );
    host.store().keys().hash("launch", &[format!("{settings:?}").as_bytes()])
}

pub(crate) fn unusable(server: &Server, cause: impl std::fmt::Display) -> String {
    format!("server \"{}\" cannot be started: {cause}", server.name)
}

struct Sandboxed {
    sandbox: Sandbox,
    plan: Plan,
    site: Option<Site>,
    /// The project, if its git hooks and config are to be read-only.
    repository: Option<PathBuf>,
    /// An unpinned server has no `pin` to install its package.
    install: bool,
}

impl Launcher for Sandboxed {
    fn launch(&self) -> hostward_client::Launch<'_> {
        Box::pin(async {
            let mut plan = self.plan.clone();
            if let Some(site) = &self.site {
                site.prepare(&mut plan.policy.read)?;
            }
            plan.policy.read_only.extend(self.repository.iter().flat_map(|top| git::read_only(top)));
            if self.install {
                let version = self.sandbox.install(&plan, |_| ()).await?;
                plan.package = plan.package.map(|package| Package { version, ..package });
            }
            let spawned = self.sandbox.spawn(&plan).await?;
            Ok(Launched { child: spawned.child, guard: Box::new(spawned.guard) })
        })
    }
}
