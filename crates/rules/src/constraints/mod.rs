//! `args`: limits on the values of a tool's arguments.

use std::cmp::Ordering;
use std::mem::discriminant;
use std::path::{Component, Path, PathBuf};

pub(crate) use crate::decimal::{compare, same_value};
use hostward_content::Pattern;
use hostward_net::HostPattern;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Number, Value, json};

use crate::config::project::{expand, in_project};
use crate::targets::Host;

/// Follows the symlinks in an absolute path whose end need not exist yet. `None` means that it cannot
/// tell where the path leads (a dangling link, say), and the path is then under no folder.
pub type PathResolver<'a> = dyn Fn(&Path) -> Option<Resolved> + Sync + 'a;

/// Where a path leads.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Resolved {
    /// The path without symbolic links.
    pub path: PathBuf,
    /// Whether something is there.
    pub exists: bool,
}

/// What one argument must satisfy.
#[derive(Debug, Clone)]
pub struct Constraint {
    argument: String,
    tests: Vec<Test>,
    optional: bool,
}

impl Constraint {
    pub(crate) fn new(argument: &str, tests: Vec<Test>, optional: bool) -> Self {
        Self { argument: argument.to_owned(), tests, optional }
    }

    /// The argument's name.
    pub fn argument(&self) -> &str {
        &self.argument
    }

    /// All that it demands, in a form that is only compared, and is the same in every project.
    pub(crate) fn as_written(&self) -> String {
        let value = |test: &Test| match test {
            Test::OneOf(allowed) => json!({ "one_of": allowed }),
            Test::Pattern(_, source) => json!({ "pattern": source }),
            Test::Min(min) => json!({ "min": min }),
            Test::Max(max) => json!({ "max": max }),
            Test::MaxChars(max) => json!({ "max_chars": max }),
            Test::Under(folders, _) => {
                json!({ "under": folders.iter().map(|it| it.to_string_lossy()).collect::<Vec<_>>() })
            }
            Test::GitRepo => json!("git_repo"),
            Test::Hosts(hosts) => {
                json!({ "hosts": hosts.iter().map(ToString::to_string).collect::<Vec<_>>() })
            }
        };
        json!([self.argument, self.optional, self.tests.iter().map(value).collect::<Vec<_>>()]).to_string()
    }

    pub(crate) fn is_git_repo(&self) -> bool {
        self.tests.iter().any(|test| matches!(test, Test::GitRepo))
    }

    /// Returns whether it names the project.
    pub(crate) fn bind_project(&mut self, project: Option<&Path>) -> bool {
        let mut is_named = false;
        for test in &mut self.tests {
            if let Test::Under(folders, bound) = test {
                *bound = project.map(Path::to_owned);
                is_named |= folders.iter().any(|folder| in_project(folder).is_some());
            }
        }
        is_named
    }

    /// Drops each test that `other` also has for the same argument, such as its own `max`. The rest still hold.
    pub(crate) fn yield_to(&mut self, other: &Self) {
        if other.argument == self.argument {
            self.tests.retain(|test| other.tests.iter().all(|own| discriminant(own) != discriminant(test)));
            self.optional |= self.tests.is_empty();
        }
    }

    /// Tests the argument, or each element if it is an array.
    pub fn check(&self, arguments: &Map<String, Value>, resolve: &PathResolver<'_>) -> Result<(), Violation> {
        let values = elements(arguments.get(&self.argument));
        let broken = if values.is_empty() {
            // A server gives a missing value its own default, which no test has seen.
            (!self.optional).then(|| ("optional", "be given".to_owned()))
        } else {
            self.tests
                .iter()
                .find(|test| !values.iter().all(|value| test.passes(value, resolve)))
                .map(Test::describe)
        };
        broken.map_or(Ok(()), |(key, must)| Err(Violation { argument: self.argument.clone(), key, must }))
    }
}

/// A constraint that a call breaks. It never holds the value, which may have come from a handle.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("`{argument}` must {must}")]
pub struct Violation {
    /// The argument's name.
    pub argument: String,
    /// The config key that refused it.
    pub key: &'static str,
    must: String,
}

#[derive(Debug, Clone)]
pub(crate) enum Test {
    OneOf(Vec<Value>),
    /// With its source.
    Pattern(Pattern, String),
    Min(Number),
    Max(Number),
    MaxChars(usize),
    /// With the project, for the folders that begin with `${project}`.
    Under(Vec<PathBuf>, Option<PathBuf>),
    GitRepo,
    Hosts(Vec<HostPattern>),
}

impl Test {
    /// A value of the wrong type fails.
    fn passes(&self, value: &Value, resolve: &PathResolver<'_>) -> bool {
        let text = value.as_str();
        match self {
            Self::OneOf(allowed) => allowed.iter().any(|allowed| same_value(allowed, value)),
            Self::Pattern(pattern, _) => text.is_some_and(|text| pattern.matches(text)),
            Self::Min(min) => compare(value, min).is_some_and(Ordering::is_ge),
            Self::Max(max) => compare(value, max).is_some_and(Ordering::is_le),
            Self::MaxChars(max) => text.is_some_and(|text| text.chars().nth(*max).is_none()),
            Self::Under(folders, project) => text.is_some_and(|path| {
                folders.iter().any(|folder| match (in_project(folder), project) {
                    (None, _) => is_under(path, folder, resolve),
                    // A clone can make the folder a link to anywhere.
                    (Some(_), Some(project)) => {
                        is_under(path, &expand(folder, project), resolve) && is_under(path, project, resolve)
                    }
                    (Some(_), None) => false,
                })
            }),
            Self::GitRepo => text.is_some_and(|path| is_git_repo(path, resolve)),
            Self::Hosts(hosts) => text
                .and_then(Host::of_url)
                .is_some_and(|host| hosts.iter().any(|pattern| host.is_in(pattern))),
        }
    }

    fn describe(&self) -> (&'static str, String) {
        fn list<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
            items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
        }
        match self {
            Self::OneOf(allowed) => ("one_of", format!("be one of {}", list(allowed))),
            Self::Pattern(_, source) => ("pattern", format!("be a string that matches {source} as a whole")),
            Self::Min(min) => ("min", format!("be a number of at least {min}")),
            Self::Max(max) => ("max", format!("be a number of at most {max}")),
            Self::MaxChars(max) => ("max_chars", format!("be a string of at most {max} characters")),
            Self::Under(folders, project) => {
                let shown = folders.iter().map(|folder| match (in_project(folder), project) {
                    (Some(_), None) => format!("{} (there is no project)", folder.display()),
                    (Some(_), Some(project)) => expand(folder, project).display().to_string(),
                    (None, _) => folder.display().to_string(),
                });
                ("under", format!("be an absolute path under {}", list(shown)))
            }
            Self::GitRepo => (
                "git_repo",
                "be the top folder of a git working tree (it holds `.git` and no `HEAD`), as an absolute path \
                 without `..` or `$`"
                    .to_owned(),
            ),
            Self::Hosts(hosts) => ("hosts", format!("be a plain http or https URL on {}", list(hosts))),
        }
    }
}

/// The values that an argument gives: none if it is absent or null, and each element of an array.
pub(crate) fn elements(argument: Option<&Value>) -> &[Value] {
    match argument {
        None | Some(Value::Null) => &[],
        Some(Value::Array(values)) => values,
        Some(value) => std::slice::from_ref(value),
    }
}

/// Whether `path` leads to `folder` or somewhere inside it.
///
/// A relative path is under nothing, since only the server knows what it is relative to. The kernel
/// applies `..` after following links and many servers apply it before, so both readings must agree.
pub fn is_under(path: &str, folder: &Path, resolve: &PathResolver<'_>) -> bool {
    let inside = |path: &Path, folder: &Path| {
        resolve(path).is_some_and(|Resolved { path: real, .. }| {
            real.starts_with(folder) && real.components().all(|part| part != Component::ParentDir)
        })
    };
    let (plain, path) = (!path.contains('\0'), Path::new(path));
    let mut lexical = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            lexical.pop();
        } else {
            lexical.push(part);
        }
    }
    plain
        && path.is_absolute()
        && resolve(folder).is_some_and(|Resolved { path: folder, .. }| {
            inside(path, &folder) && (lexical == path || inside(&lexical, &folder))
        })
}

/// Whether git, pointed at `path`, would read a config that no clone brought with it.
///
/// A repository's config names commands that even `git diff` runs. Git checks out nothing named `.git`, but a clone
/// can hold a bare repository as plain files, which git recognises by its `HEAD`. Some servers expand `$NAME`, and
/// apply `..` before links. `.` is the folder that the server was started in, which the caller does not choose.
fn is_git_repo(path: &str, resolve: &PathResolver<'_>) -> bool {
    let folder = Path::new(path);
    let is_plain = folder.is_absolute()
        && !path.contains(['$', '\0'])
        && folder.components().all(|part| part != Component::ParentDir);
    let holds = |name| resolve(&folder.join(name)).map(|found| found.exists);
    folder == Path::new(".") || is_plain && holds(".git") == Some(true) && holds("HEAD") == Some(false)
}
