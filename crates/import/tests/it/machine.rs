use std::fs;
use std::path::{Path, PathBuf};

use hostward_import::{Error, Layout, Places, Plan, Secrets, Undo};
use hostward_rules::config::Config;
use serde_json::{Value, json};
use tempfile::TempDir;

pub(crate) const CURSOR: &str = ".cursor/mcp.json";
/// The one secret in every sample.
pub(crate) const SECRET: &str = "made-up-value";

/// A user's folders and secret store.
pub(crate) struct Machine {
    pub(crate) places: Places,
    pub(crate) secrets: Secrets,
    pub(crate) layout: Layout,
    _folder: TempDir,
}

impl Machine {
    pub(crate) fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let home = folder.path().join("Zoë M");
        fs::create_dir_all(home.join("project")).unwrap();
        let places = Places {
            config_home: home.join(".config"),
            project: Some(home.join("project")),
            config: home.join(".config/hostward/hostward.toml"),
            state: home.join(".local/state/hostward"),
            program: "/opt/bin/hostward".into(),
            environment: Default::default(),
            has_sandbox: true,
            home,
        };
        Self { places, secrets: Secrets::new(), layout: Layout::Named, _folder: folder }
    }

    /// A user who asks for one entry in each client.
    pub(crate) fn single() -> Self {
        Self { layout: Layout::Single, ..Self::new() }
    }

    pub(crate) fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.places.home.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    pub(crate) fn write_servers(&self, path: &str, servers: Value) -> PathBuf {
        self.write(path, format!("{:#}\n", json!({ "mcpServers": servers })))
    }

    pub(crate) fn plan(&self) -> Plan {
        Plan::discover(&self.places, &self.secrets, self.layout).unwrap()
    }

    pub(crate) fn plan_from(&self, path: &Path) -> Result<Plan, Error> {
        Plan::from_file(&self.places, path, &self.secrets, self.layout)
    }

    pub(crate) fn apply(&mut self, plan: &Plan) -> Result<Option<PathBuf>, Error> {
        plan.apply(|name, value| {
            self.secrets.insert(name.to_owned(), value.clone());
            Ok::<(), String>(())
        })
    }

    /// Imports everything, and returns all that the user was shown.
    pub(crate) fn init(&mut self) -> String {
        self.carry_out(self.plan())
    }

    pub(crate) fn uninstall(&mut self) -> String {
        self.carry_out(Plan::uninstall(&self.places, &self.secrets).unwrap())
    }

    /// The arguments of an entry that stands for this server.
    pub(crate) fn args(&self, server: &str) -> Value {
        json!(["serve", "--config", self.places.config, "--only", server, "--no-prefix"])
    }

    pub(crate) fn carry_out(&mut self, plan: Plan) -> String {
        self.apply(&plan).unwrap();
        serde_json::to_string(&plan).unwrap()
    }

    pub(crate) fn undo(&self) {
        Undo::latest(&self.places).unwrap().unwrap().apply().unwrap();
    }

    /// The config's servers, once it has loaded and each is seen to have its resources and prompts open.
    pub(crate) fn servers(&self) -> Value {
        let text = read(&self.places.config);
        Config::parse(&text, &self.places.config, Some(&self.places.home)).unwrap();
        let mut servers = toml_edit::de::from_str::<Value>(&text).unwrap()["servers"].take();
        for (name, server) in servers.as_object_mut().unwrap() {
            for channel in ["resources", "prompts"] {
                assert!(text.contains(&format!("[servers.{name}.{channel}.\"*\"]")), "{text}");
                server.as_object_mut().unwrap().remove(channel);
            }
        }
        servers
    }
}

pub(crate) fn read(path: impl AsRef<Path>) -> String {
    fs::read_to_string(path).unwrap()
}

/// A client's file as data, whatever its format.
pub(crate) fn read_data(path: &Path) -> Value {
    match path.extension().unwrap().to_str().unwrap() {
        "toml" => toml_edit::de::from_str(&read(path)).unwrap(),
        "yaml" => serde_saphyr::from_str(&read(path)).unwrap(),
        _ => read_json(path),
    }
}

pub(crate) fn read_json(path: impl AsRef<Path>) -> Value {
    serde_json::from_str(&read(path)).unwrap()
}
