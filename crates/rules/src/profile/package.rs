//! What an `npx` or `uvx` command line asks for.

use std::path::Path;

/// A package that a runner fetches and starts.
#[derive(Clone, PartialEq, Eq)]
pub struct Package {
    /// Which runner the command names.
    pub runner: Runner,
    /// The bare name, such as `@acme/tracker-mcp`. For a URL or a folder, the same as `spec`.
    pub name: String,
    /// The package as written: `@acme/tracker-mcp@^2`, `tracker[cli]==1.0`, a URL or a folder.
    pub spec: String,
    /// The command to run, where it is named apart from the package (`npx -p`, `uvx --from`).
    pub executable: Option<String>,
    /// The runner's other options with their values, less those that only silence it.
    pub options: Vec<String>,
    /// The server's own arguments. They may hold secrets, so a package cannot be printed.
    pub args: Vec<String>,
}

/// A tool that fetches a package and runs it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Runner {
    /// npm's `npx`.
    Npx,
    /// uv's `uvx`, or `uv tool run`.
    Uvx,
}

impl Package {
    /// `None` for any other program, and for an option that is not known here, since the word after
    /// it could be its value or the package.
    pub fn parse(program: &Path, args: &[impl AsRef<str>]) -> Option<Self> {
        let args: Vec<_> = args.iter().map(AsRef::as_ref).collect();
        let (runner, args) = match (program.file_name()?.to_str()?, args.as_slice()) {
            ("npx", args) => (Runner::Npx, args),
            ("uvx", args) | ("uv", ["tool", "run", args @ ..]) => (Runner::Uvx, args),
            _ => return None,
        };
        let syntax = runner.syntax();
        let (mut named, mut options, mut args) = (None, Vec::new(), args.iter().copied());
        let first = loop {
            let arg = args.next()?;
            let (flag, value) = arg.split_once('=').map_or((arg, None), |(flag, value)| (flag, Some(value)));
            let is = |flags: &str| flags.split_whitespace().any(|known| known == flag);
            match arg {
                "--" => break args.next()?,
                _ if !arg.starts_with('-') => break arg,
                _ if is(syntax.package) && named.is_none() => named = Some(value.or_else(|| args.next())?),
                _ if is(syntax.quiet) => {}
                _ if is(syntax.switches) => options.push(arg),
                _ if is(syntax.sources) || is(syntax.valued) => {
                    options.push(arg);
                    if value.is_none() {
                        options.push(args.next()?);
                    }
                }
                _ => return None,
            }
        };
        let spec = named.unwrap_or(first);
        Some(Self {
            runner,
            name: runner.name_in(spec).unwrap_or(spec).to_owned(),
            spec: spec.to_owned(),
            executable: named.map(|_| first.to_owned()),
            options: options.into_iter().map(str::to_owned).collect(),
            args: args.map(str::to_owned).collect(),
        })
    }

    /// The version, range or tag that `spec` asks for, such as `1.2.3`, `latest` or `>=2`.
    pub fn version(&self) -> Option<&str> {
        let rest = self.spec.strip_prefix(&self.name)?;
        let rest = rest.split_once(']').map_or(rest, |(_extras, rest)| rest).trim();
        let version = rest.strip_prefix('@').or(rest.strip_prefix("==")).unwrap_or(rest);
        Some(version.trim()).filter(|version| !version.is_empty())
    }

    /// Whether `name` is all that decides which code runs: no alias, URL, folder or other index.
    pub(super) fn is_from_registry(&self) -> bool {
        let sources = self.runner.syntax().sources;
        let redirects =
            |option: &String| sources.split_whitespace().any(|flag| option.split('=').next() == Some(flag));
        let is_range = |version: &str| {
            !version.contains([':', '/'])
                && !version.starts_with('.')
                && ![".tgz", ".tar", ".gz", ".whl", ".zip"].iter().any(|file| version.ends_with(file))
        };
        self.runner.name_in(&self.spec).is_some()
            && self.version().is_none_or(is_range)
            && !self.options.iter().any(redirects)
    }
}

/// A runner's options, by what they mean here.
struct Syntax {
    /// Names the package, so that the first word is a command.
    package: &'static str,
    quiet: &'static str,
    switches: &'static str,
    /// Take a value, and can change where the package comes from.
    sources: &'static str,
    /// Take any other value.
    valued: &'static str,
}

impl Runner {
    fn syntax(self) -> Syntax {
        match self {
            Self::Npx => Syntax {
                package: "-p --package",
                quiet: "-y --yes -q --quiet -s --silent",
                switches: "--prefer-offline --prefer-online --offline --ignore-scripts --legacy-peer-deps",
                sources: "--registry --userconfig",
                valued: "--loglevel --before",
            },
            Self::Uvx => Syntax {
                package: "--from",
                quiet: "-q --quiet --no-progress --isolated",
                switches: "-n --no-cache --refresh --offline --native-tls --no-config --no-build -U --upgrade",
                sources: "--index --default-index -i --index-url --extra-index-url -f --find-links --overrides \
                          -c --constraints --config-file --with-editable --with-requirements",
                valued: "-w --with -p --python --prerelease --resolution --exclude-newer --index-strategy \
                         --refresh-package --python-preference --link-mode --keyring-provider",
            },
        }
    }

    /// The registry name at the start of `spec`, if it has one.
    fn name_in(self, spec: &str) -> Option<&str> {
        let is_word = |word: &str| {
            word.starts_with(|c: char| c.is_ascii_alphanumeric())
                && word.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
        };
        let ends: &[char] =
            if self == Self::Npx { &['@'] } else { &['@', '[', '=', '<', '>', '~', '!', ' '] };
        let name =
            &spec[..spec.match_indices(ends).map(|(at, _)| at).find(|at| *at > 0).unwrap_or(spec.len())];
        let valid = match name.strip_prefix('@').and_then(|scoped| scoped.split_once('/')) {
            Some((scope, rest)) => self == Self::Npx && is_word(scope) && is_word(rest),
            None => is_word(name),
        };
        valid.then_some(name)
    }
}
