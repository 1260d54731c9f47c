//! The config and the pins as they stood at one moment. A request keeps the snapshot that it began with.

use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::Arc;

use hostward_cedar::Policies;
use hostward_content::{Masker, RuleError, Trust};
use hostward_judge::Policy;
use hostward_rules::config::{ExpandError, Interpolated, Reference, Server};
use hostward_rules::{Catalog, Config, Lock};
use hostward_store::Secrets;

use crate::local::Protected;
use crate::maskers::Maskers;
use crate::stamp::Stamp;
use crate::values::{self, Values};
use crate::{Error, Options, Project, abridged, environment, files};

/// Everything that was read from the operator's files.
pub struct Snapshot {
    /// The config.
    pub config: Config,
    /// The pins.
    pub lock: Lock,
    /// What the pins offer. [`Host::view`](crate::Host::view) gives one principal's part of it.
    pub catalog: Arc<Catalog>,
    /// Finds the values of the config's `${secret:…}` and `${file:…}` references, weak ones too.
    pub masker: Masker,
    pub(crate) maskers: Maskers,
    /// The folder that the user is working in.
    pub project: Project,
    pub(crate) policy: Policy,
    /// The servers in service that have `dangerous_unpinned`.
    pub(crate) unpinned: Vec<Arc<Server>>,
    /// Whether any rule has `secret = true`. If none has, a read needs nothing from the store.
    pub(crate) has_confidential: bool,
    values: Values,
    pub(crate) terms: crate::remember::Terms,
    /// The files that `${file:…}` names.
    pub(crate) secret_files: Vec<PathBuf>,
    pub(crate) protected: Protected,
    /// Of every file that it was read from, each taken before the reading.
    pub(crate) stamps: Vec<Stamp>,
}

impl Snapshot {
    pub(crate) fn load(options: &Options) -> Result<Self, Error> {
        Self::read(options, true)
    }

    /// One that offers nothing, for a hook, which has no time to read the pins.
    pub(crate) fn without_pins(options: &Options) -> Result<Self, Error> {
        Self::read(options, false)
    }

    fn read(options: &Options, with_pins: bool) -> Result<Self, Error> {
        let files = &options.files;
        let own = [files.config.clone(), files.lock(), Secrets::path(&files.home)];
        let mut stamps: Vec<_> = own.into_iter().filter(|_| with_pins).map(Stamp::of).collect();
        let mut config = files.read_config()?;
        let secret_files = values::files(config.interpolated());
        stamps
            .extend(secret_files.iter().chain(&config.policy).filter(|_| with_pins).cloned().map(Stamp::of));
        let sole = match options.only.as_deref() {
            Some([server]) if options.no_prefix => Some(server),
            _ => None,
        };
        // A policy is checked against every server's tools.
        let abridged =
            sole.filter(|_| config.policy.is_none()).and_then(|sole| abridged::read(&files.lock(), sole));
        let (lock, left_out) = match abridged {
            Some(abridged) => abridged,
            None if with_pins => (files.read_lock()?, Default::default()),
            None => Default::default(),
        };

        // The secrets of servers that are left out are masked and protected all the same.
        let values = Values::read(&files.home, config.interpolated())?;
        crate::profiles::adopt(&mut config, &lock, &values, options)?;
        let project = options.project.bind(&mut config);
        // A model's key is a secret wherever it is kept.
        let key = config.model.iter().flat_map(|model| &model.key).flat_map(Interpolated::references);
        let key = key.filter_map(|reference| values.look_up(reference).ok()?);
        let inherited = config.enabled_servers().flat_map(|server| environment::inherited_secrets(server));
        let mut secrets: Vec<_> = values.secrets().map(str::to_owned).chain(key).chain(inherited).collect();
        let unusable = |error: RuleError| Error::Setting(error.to_string());
        // A hook speaks to no server, so no weak secret concerns it.
        secrets.retain(|secret| with_pins || !Masker::is_weak(secret));
        let masker = if with_pins { Masker::new(&secrets) } else { Masker::for_one_text(&secrets) };
        let masker = masker.map_err(unusable)?;
        let maskers = Maskers::new(&masker, &secrets, &config, &values).map_err(unusable)?;
        let has_confidential = config.enabled_servers().any(|server| {
            let tools =
                lock.servers.get(&server.name).into_iter().flat_map(|pin| pin.definitions.tools.keys());
            let tools = tools.chain(left_out.get(server.name.as_str()).into_iter().flatten());
            server.dangerous_unpinned
                || tools.into_iter().any(|tool| server.tool(tool).boundary.secret)
                || server.open_resources().any(|rule| rule.boundary.secret)
                || server.open_prompts().any(|rule| rule.boundary.secret)
        });

        let protected = Protected::new(&config, files, &secret_files)?;
        let policy = load_policy(&config, &lock, options.skip_policy)?;
        if let Some(only) = &options.only {
            config.servers.retain(|name, _| only.iter().any(|kept| kept == name.as_str()));
            config.no_prefix = sole.is_some();
        }
        let catalog = Arc::new(Catalog::build(&config, &lock));
        let unpinned = config.enabled_servers().filter(|server| server.dangerous_unpinned).cloned().collect();
        Ok(Self {
            config,
            lock,
            catalog,
            masker,
            maskers,
            project,
            policy,
            unpinned,
            has_confidential,
            values,
            terms: Default::default(),
            secret_files,
            protected,
            stamps,
        })
    }

    /// Fills in the references of one of this config's values.
    pub fn expand(&self, value: &Interpolated) -> Result<String, ExpandError> {
        self.values.expand(value)
    }

    /// Definitions that nobody reviewed are third-party text in every conversation.
    pub(crate) fn has_unreviewed(&self) -> bool {
        self.unpinned.iter().any(|server| server.boundary.trust == Trust::Untrusted)
    }

    pub(crate) fn look_up(&self, reference: &Reference) -> Result<Option<String>, String> {
        self.values.look_up(reference)
    }
}

fn load_policy(config: &Config, lock: &Lock, skip: bool) -> Result<Policy, Error> {
    let Some(path) = &config.policy else { return Ok(Policy::Absent) };
    if skip {
        return Ok(Policy::Skipped);
    }
    let text = files::read(path)?.ok_or_else(|| Error::file(path)(ErrorKind::NotFound.into()))?;
    Ok(Policy::Loaded(Box::new(Policies::load(&text, path, &Catalog::build(config, lock))?)))
}
