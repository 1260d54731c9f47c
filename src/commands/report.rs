//! `hostward report`.

use hostward_content::Rest;
use hostward_host::Snapshot;
use hostward_present::report::{Channel, Report, Server};
use hostward_present::trim::{Candidate, Kind, Saved};
use hostward_store::{Time, Usage};

use crate::failure::Result;
use crate::globals::{Format, Globals};
use crate::terminal::units::{self, bar, bytes, number};
use crate::terminal::{self, Table, Text, Tone};

const BAR: u64 = 20;
/// Each URI that was read has a row of its own, so there may be very many.
const RESULT_ROWS: usize = 20;
const TRIM_ROWS: usize = 10;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Count results since then, such as 7d or a date; it counts whole UTC days
    #[arg(long, value_name = "WHEN", value_parser = units::parse_since)]
    since: Option<Time>,
    #[command(flatten)]
    format: Format,
}

impl Args {
    pub(crate) async fn run(self, globals: &Globals) -> Result {
        let (report, snapshot) =
            globals.with_host(async |host| Ok((host.report(self.since).await?, host.snapshot()))).await?;
        if self.format.json {
            return terminal::json(&report);
        }
        let (heading, tokens) = (Tone::Strong.paint("Definitions"), number(report.tokens));
        say!("{heading} add {tokens} tokens to every request, counted with {}.", report.tokenizer);
        definitions(&report);
        tainting_fields(&snapshot);
        results(&report);
        saved(report.saved);
        to_trim(&report.to_trim);

        let mut tools = report.servers.iter().flat_map(|server| &server.tools);
        if report.servers.is_empty() && report.unavailable.is_empty() {
            terminal::next(super::FIRST_STEP);
        } else if let Some(first) = report.to_trim.first() {
            terminal::next(Tone::Plain.paint(format!(
                "once the record covers some days of ordinary work, run `{}`",
                first.command
            )));
        } else if tools.any(|tool| tool.channels.results == Channel::Open) {
            terminal::next(
                "choose the fields to keep of a large result with `hostward suggest TOOL --args JSON`",
            );
        }
        Ok(())
    }
}

fn definitions(report: &Report) {
    let most = report.servers.iter().map(|server| server.tokens).fold(report.reveal_tokens, u64::max);
    let mut table = Table::new(["", "RESULTS", "ERRORS", "TOKENS", ""]).numeric(&[3]);
    let mut row = |name: Text, channels: &[Channel], tokens: u64, tone: Tone| {
        let [results, errors] = [0, 1].map(|at| channels.get(at).copied().map_or_else(|| "".into(), channel));
        let amount = if tokens == 0 { String::new() } else { number(tokens) };
        table.row([name, results, errors, amount.into(), tone.paint(bar(tokens, most, BAR))]);
    };
    for server in &report.servers {
        let Server { name, trust, tokens, instructions_tokens, .. } = server;
        row(Tone::Strong.paint(format!("{name} ({})", trust.as_str())), &[], *tokens, Tone::Plain);
        if *instructions_tokens > 0 {
            row("  instructions".into(), &[], *instructions_tokens, Tone::Dim);
        }
        for tool in &server.tools {
            row(
                format!("  {}", tool.name).into(),
                &[tool.channels.results, tool.channels.errors],
                tool.tokens,
                Tone::Dim,
            );
        }
        for (kind, patterns) in [("resources", &server.resources), ("prompts", &server.prompts)] {
            for it in patterns {
                let name = match it.pattern.as_str() {
                    "*" if patterns.len() > 1 => format!("  other {kind}"),
                    "*" => format!("  {kind}"),
                    pattern => format!("  {kind} {pattern}"),
                };
                row(name.into(), &[it.channels.results, it.channels.errors], 0, Tone::Dim);
            }
        }
        let asks = if server.may_request.is_empty() { Channel::Closed } else { Channel::Open };
        row("  questions".into(), &[asks], 0, Tone::Dim);
    }
    if !report.servers.is_empty() {
        row(Tone::Strong.paint(hostward_content::handle::REVEAL), &[], report.reveal_tokens, Tone::Plain);
        say!("\n{table}");
        say!("{}", Tone::Dim.paint("open: passed on whole. projected: trimmed. closed: not passed on."));
    }
    for server in &report.unavailable {
        say!("{}", Tone::Warn.paint(format!("Server \"{}\" {}", server.name, server.why)));
    }
}

/// `projected` does not mean harmless, so this names the kept fields that can still taint.
fn tainting_fields(snapshot: &Snapshot) {
    let mut table = Table::new(["TRIMMED TOOL", "FIELD KEPT", "MAY HOLD OTHERS' TEXT"]);
    for tool in snapshot.catalog.tools().filter(|tool| !tool.rule.is_trusted()) {
        let Some(projection) = &tool.rule.boundary.projection else { continue };
        if projection.rest() == Some(Rest::HandleOrWhole) {
            table.row([tool.name.as_str().into(), "the profile's".into(), Tone::Warn.paint("yes")]);
            continue;
        }
        for (path, rule) in projection.fields().filter(|(_, rule)| rule.taints()) {
            let when = if rule.is_token() { "unless [vouch] or the user gave that value" } else { "yes" };
            table.row([tool.name.as_str().into(), path.to_string().into(), Tone::Warn.paint(when)]);
        }
    }
    if !table.is_empty() {
        say!("\n{table}");
    }
}

fn channel(channel: Channel) -> Text {
    let tone = match channel {
        Channel::Open => Tone::Warn,
        Channel::Projected => Tone::Good,
        Channel::Closed => Tone::Dim,
    };
    tone.paint(channel.as_str())
}

fn results(Report { results, total, .. }: &Report) {
    let heading = Tone::Strong.paint("Results");
    let Some(most) = results.first().map(|usage| usage.bytes_after) else {
        return say!("\n{heading}: the record holds no call to sum.");
    };
    let [before, after, foreign] = sizes(total);
    say!("\n{heading} were {before} as returned and {after} as admitted, {foreign} of it third-party text.");
    say!("{}", Tone::Dim.paint("Admitted is what the client got, with the labels that Hostward adds."));
    if total.counted_calls > 0 {
        let [counted, calls, before, after] =
            [total.counted_calls, total.calls, total.tokens.before, total.tokens.after].map(number);
        say!("In the {counted} of {calls} calls that were counted, {before} tokens became {after}.");
    } else {
        say!("{}", Tone::Dim.paint("For exact tokens as well, set count_tokens = true under [audit]."));
    }
    let headings = ["", "CALLS", "REFUSED", "RETURNED", "ADMITTED", "THIRD-PARTY", ""];
    let mut table = Table::new(headings).numeric(&[1, 2, 3, 4, 5]);
    for usage in results.iter().take(RESULT_ROWS) {
        let [before, after, foreign] = sizes(usage).map(Text::from);
        let [calls, refused] = [usage.calls, usage.refused].map(|count| number(count).into());
        let bar = Tone::Dim.paint(bar(usage.bytes_after, most, BAR));
        table.row([usage.name.as_str().into(), calls, refused, before, after, foreign, bar]);
    }
    say!("\n{table}");
    if results.len() > RESULT_ROWS {
        say!("{}", Tone::Dim.paint(format!("and {} more, which --json lists", results.len() - RESULT_ROWS)));
    }
}

fn saved(Saved { hidden_tools, definition_tokens, result_bytes }: Saved) {
    let heading = Tone::Strong.paint("Saved");
    if hidden_tools > 0 {
        let (tools, tokens) = (terminal::count(hidden_tools, "tool"), number(definition_tokens));
        say!("\n{heading} by hiding {tools}: {tokens} tokens in every request.");
    }
    if result_bytes > 0 {
        say!("\n{heading} by trimming results: {}.", bytes(result_bytes));
    }
}

fn to_trim(candidates: &[Candidate]) {
    let mut table = Table::new(["", "TOKENS", "EACH", "COMMAND"]).numeric(&[1]);
    for Candidate { kind, name, tokens, tokens_each, command } in candidates.iter().take(TRIM_ROWS) {
        let (what, each) = match kind {
            Kind::Definitions => (format!("unused tools of {name}"), "request"),
            Kind::Results => (format!("results of {name}"), "call"),
        };
        let each = format!("{} a {each}", number(*tokens_each));
        table.row([what.into(), number(*tokens).into(), each.into(), command.as_str().into()]);
    }
    if !table.is_empty() {
        let heading = Tone::Strong.paint("To trim next");
        say!("\n{heading}, by estimated tokens so far. Each call counts as one request.\n\n{table}");
    }
}

fn sizes(usage: &Usage) -> [String; 3] {
    [usage.bytes_before, usage.bytes_after, usage.third_party_bytes].map(bytes)
}
