//! The rows for the console: how long each page takes in Chromium, with eight servers and a long record.
//!
//! The demo gives three servers with edits, questions and a write in doubt. Five more add 150 tools, and a real
//! gateway makes the records.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use hostward_bench::programs::{Programs, output};
use serde_json::{Value, json};

use crate::Result;
use crate::chromium::Chromium;
use crate::entries::{Entry, as_user};
use crate::report::median;

const MOST_MS: f64 = 300.0;
const SERVERS: usize = 5;
const TOOLS: usize = 30;
const PROJECTS: usize = 4;
/// Calls that are sent before their replies are read.
const BATCH: usize = 50;
/// From the start of the navigation until the loaded page has been drawn.
const DRAWN: &str = "new Promise(done => requestAnimationFrame(() => setTimeout(done))).then(() => Math.max(\
    performance.getEntriesByType('navigation')[0].loadEventEnd, \
    performance.getEntriesByName('first-contentful-paint')[0]?.startTime ?? performance.now()))";

/// The demo's folder, and the user whose home it is in.
struct Site<'a> {
    programs: &'a Programs,
    home: PathBuf,
}

/// Dropping it stops it.
struct Console(Child);

/// Prints the rows, and says whether their target holds.
pub(crate) fn measure(programs: &Programs, runs: u8, records: usize, images: Option<&Path>) -> Result<bool> {
    let home = tempfile::tempdir_in(&programs.target)?;
    let site = Site::new(programs, home.path())?;
    let pages = site.pages(records)?;
    let (_console, link) = site.console()?;
    let browser = Chromium::start(&home.path().join("chromium"))?;
    browser.set_screen(1200, 900, "light")?;
    browser.open(&link)?;
    let base = browser.evaluate("new URL('.', location).href")?;
    let base = base.as_str().ok_or("the link led nowhere")?;

    println!("| Page | Median, ms | Slowest | Target | Result |\n|---|--:|--:|---|---|");
    let mut all_hold = true;
    for (title, page, words) in &pages {
        let load = |_| {
            browser.open(&format!("{base}{page}"))?;
            let took = browser.evaluate(DRAWN)?.as_f64();
            let is_right =
                browser.evaluate(&format!("document.body.textContent.includes({})", json!(words)))? == true;
            took.filter(|_| is_right).ok_or_else(|| format!("{page} does not show `{words}`").into())
        };
        let figures: Vec<f64> = (0..runs).map(load).collect::<Result<_>>()?;
        let slowest = figures.iter().copied().fold(0.0, f64::max);
        let figure = median(figures).ok_or("nothing was measured")?;
        let result = if figure <= MOST_MS { "pass" } else { "**miss**" };
        println!("| {title} | {figure:.0} | {slowest:.0} | ≤ {MOST_MS} | {result} |");
        all_hold &= figure <= MOST_MS;
    }
    let rows = site.json(&["audit", "list", "-n", "1"])?[0]["seq"].take();
    println!("\nRuns: {runs}. The record has {rows} rows. {}.", hostward_bench::proc::machine()?);
    if let Some(folder) = images {
        fs::create_dir_all(folder)?;
        for (screen, width, height, theme) in [("wide", 1200, 1500, "light"), ("phone", 360, 1500, "dark")] {
            browser.set_screen(width, height, theme)?;
            for (number, (_, page, _)) in pages.iter().enumerate() {
                browser.open(&format!("{base}{page}"))?;
                let name = page.split('?').next().unwrap_or_default();
                fs::write(folder.join(format!("{screen}-{number:02}-{name}.png")), browser.screenshot()?)?;
            }
        }
    }
    Ok(all_hold)
}

impl<'a> Site<'a> {
    fn new(programs: &'a Programs, home: &Path) -> Result<Self> {
        let site = Self { programs, home: home.to_owned() };
        output(&mut site.hostward(&["demo", "--keep", "demo"]))?;
        // The demo keeps payloads and counts tokens, which would make the calls slow and the pages no slower.
        let path = home.join("demo/hostward.toml");
        fs::write(&path, fs::read_to_string(&path)?.replace("count_tokens = true\npayloads = true", ""))?;
        let mut config = File::options().append(true).open(path)?;
        for server in 0..SERVERS {
            let launch = format!("command = {}\nargs = ['upstream', '{TOOLS}']", json!(programs.own));
            writeln!(config, "[servers.server{server}]\n{launch}\ntools.'*'.effect = 'read'")?;
        }
        output(&mut site.hostward(&["pin", "--yes", "--quiet"]))?;
        Ok(site)
    }

    /// Records the calls, and gives each page's title, its address, and words that it must show.
    fn pages(&self, records: usize) -> Result<Vec<(&'static str, String, &'static str)>> {
        let text = |value: &Value| value.as_str().map(str::to_owned).ok_or("the demo left no such thing");
        let merge = self.json(&["audit", "list", "--tool", "merge_pr", "--status", "ok"])?;
        let (merge, edit) = (text(&merge[0]["call"])?, text(&self.json(&["undo", "--all"])?[0]["id"])?);
        let demo_end = text(&self.json(&["audit", "list", "-n", "1"])?[0]["at"])?;
        (0..PROJECTS).try_for_each(|project| self.work_in(project, records / PROJECTS))?;
        let first = self.home.canonicalize()?.join("demo/project");
        Ok(vec![
            ("Approvals", "approvals".into(), "Approve once"),
            ("Activity", "activity".into(), "CHANGELOG.md"),
            (
                "Activity, the oldest project",
                format!("activity?project={}", first.display()),
                "Open the diff",
            ),
            ("An edit", format!("edit?id={edit}"), "CHANGELOG.md"),
            ("Outcomes", "outcomes".into(), "It took effect"),
            ("Waivers", "waivers".into(), "Standing denials"),
            ("Servers", "servers".into(), "server4"),
            ("Context cost", "cost".into(), "server4__small"),
            ("Pins", "pins".into(), "server4"),
            ("Record", "record".into(), "CHANGELOG.md"),
            ("Record, until an early moment", format!("record?until={demo_end}"), "forge__merge_pr"),
            ("Record, a tool that no row has", "record?tool=send_email".into(), "No record matches"),
            ("An early write", format!("call?id={merge}"), "verify: read"),
        ])
    }

    fn work_in(&self, project: usize, calls: usize) -> Result {
        let folder = self.home.join(format!("project{project}"));
        fs::create_dir(&folder)?;
        let file = self.home.canonicalize()?.join("demo/project/CHANGELOG.md");
        let mut command = self.hostward(&["serve"]);
        let mut gateway =
            Entry(command.current_dir(folder).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?);
        gateway.list()?;
        let (input, replies) =
            gateway.0.stdin.as_mut().zip(gateway.0.stdout.as_mut()).ok_or("it has no pipes")?;
        let (mut input, mut replies) = (BufWriter::new(input), BufReader::new(replies).lines());
        for first in (0..calls).step_by(BATCH) {
            let batch = first..calls.min(first + BATCH);
            for id in batch.clone() {
                // Every other call has a target.
                let params = match id % 2 {
                    0 => json!({ "name": "workspace__read_file", "arguments": { "path": file } }),
                    _ => {
                        json!({ "name": format!("server{}__small", id % SERVERS), "arguments": { "query": "2.4" } })
                    }
                };
                writeln!(
                    input,
                    "{}",
                    json!({ "jsonrpc": "2.0", "id": id + 10, "method": "tools/call", "params": params })
                )?;
            }
            input.flush()?;
            for _ in batch {
                let reply = replies.next().ok_or("the gateway stopped")??;
                if !reply.contains("2.4") {
                    return Err(format!("a call failed: {reply}").into());
                }
            }
        }
        Ok(())
    }

    /// With its one-time link.
    fn console(&self) -> Result<(Console, String)> {
        let mut console = Console(self.hostward(&["console"]).stderr(Stdio::piped()).spawn()?);
        let mut notes = BufReader::new(console.0.stderr.as_mut().ok_or("it has no pipe")?).lines();
        let link = notes.find_map(|line| Some(line.ok()?.strip_prefix("Open ")?.to_owned()));
        Ok((console, link.ok_or("the console printed no link")?))
    }

    fn json(&self, args: &[&str]) -> Result<Value> {
        Ok(serde_json::from_slice(&output(self.hostward(args).arg("--json"))?)?)
    }

    fn hostward(&self, args: &[&str]) -> Command {
        let (mut command, demo) = (as_user(&self.programs.hostward, &self.home), self.home.join("demo"));
        command
            .env("HOSTWARD_CONFIG", demo.join("hostward.toml"))
            .env("HOSTWARD_HOME", demo.join("state"))
            .args(args);
        command
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
