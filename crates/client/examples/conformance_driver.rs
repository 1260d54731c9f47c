//! The client that the official conformance suite drives: `conformance client --command conformance_driver`.
//!
//! It uses everything that the server at its last argument lists, and plays a person who accepts each form
//! with its defaults and logs in when told to.

#![allow(clippy::disallowed_methods, reason = "it stands in for a browser")]

use std::error::Error;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::try_join_all;
use hostward_client::oauth::{Account, Grant, MemoryVault, Settings};
use hostward_client::{Client, Event, Fault, InputRequest, ListKind, Request, Resume, Spec, Transport};
use hostward_wire::header::{self, ParamHeaders};
use hostward_wire::json::{self, Object};
use hostward_wire::{Capabilities, Revision, method};
use serde_json::{Value, json};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

const TIMEOUT: Duration = Duration::from_secs(60);
const MAX_ROUNDS: usize = 10;
/// Never contacted: the driver reads the redirect itself.
const REDIRECT_URI: &str = "http://127.0.0.1:8976/callback";

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let Err(error) = run().await else { return ExitCode::SUCCESS };
    let full = error.downcast_ref().map(hostward_client::Error::for_operator);
    eprintln!("{}", full.unwrap_or_else(|| error.to_string()));
    ExitCode::FAILURE
}

async fn run() -> Outcome {
    let url = std::env::args().skip(1).last().ok_or("usage: conformance_driver URL")?;
    let context =
        std::env::var("MCP_CONFORMANCE_CONTEXT").map_or(Ok(Value::Null), |text| json::parse(&text))?;
    let revision = std::env::var("MCP_CONFORMANCE_PROTOCOL_VERSION").ok();
    let account = Account::new(settings(&url, &context)?, Arc::new(MemoryVault::default()));
    let mut spec = Spec::new("conformance", Transport::http(url));
    spec.era = revision.as_deref().and_then(Revision::parse).map(Revision::era);
    spec.may_request = offered();
    spec.credentials = Some(Arc::new(account.clone()));
    let client = Client::new(spec);
    let mut outcome = use_everything(&client, &context).await;
    // This person gives up later than the suite allows, so it is the client that must stop asking.
    for _ in 0..MAX_ROUNDS {
        let error = outcome.as_ref().err().and_then(|error| error.downcast_ref::<hostward_client::Error>());
        if !error.is_some_and(|error| matches!(error.fault(), Fault::Login { .. })) {
            break;
        }
        log_in(&account).await?;
        outcome = use_everything(&client, &context).await;
    }
    client.shutdown().await;
    outcome
}

/// What an operator would write under `oauth`.
fn settings(url: &str, context: &Value) -> Outcome<Settings> {
    let given = |key: &str| context[key].as_str().map(str::to_owned);
    let unattended = given("name").is_some_and(|name| name.contains("client-credentials"));
    Ok(Settings {
        grant: if unattended { Grant::ClientCredentials } else { Grant::AuthorizationCode },
        client_id: given("client_id"),
        client_secret: given("client_secret"),
        client_metadata_url: Some("https://conformance-test.local/client-metadata.json".into()),
        ..Settings::new(url.parse()?)
    })
}

/// The suite's authorization servers redirect at once, with no page to agree on.
async fn log_in(account: &Account) -> Outcome {
    let pending = account.begin(REDIRECT_URI).await?;
    let browser = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
    let response = browser.no_proxy().tls_certs_only([]).build()?.get(pending.url()).send().await?;
    let back = response.headers().get("location").ok_or("the login was not redirected")?.to_str()?;
    let login = account.redeem(pending, back.split_once('?').unwrap_or_default().1).await?;
    Ok(account.adopt(login).await?)
}

fn offered() -> Capabilities {
    Capabilities::FORM | Capabilities::SAMPLING | Capabilities::ROOTS
}

async fn use_everything(client: &Client, context: &Value) -> Outcome {
    let tools = list(client, ListKind::Tools).await?;
    // All at once, so that one call's rounds have other calls between them.
    try_join_all(tools.iter().map(|tool| call(client, tool, arguments_for(tool, context)))).await?;
    for resource in list(client, ListKind::Resources).await? {
        complete(client, request(method::RESOURCES_READ, &json!({ "uri": resource["uri"] }))).await?;
    }
    for prompt in list(client, ListKind::Prompts).await? {
        complete(client, request(method::PROMPTS_GET, &json!({ "name": prompt["name"] }))).await?;
    }
    Ok(())
}

async fn list(client: &Client, kind: ListKind) -> Outcome<Vec<Value>> {
    client.list(kind).await?.items.iter().map(|item| Ok(json::parse(item.get())?)).collect()
}

/// The arguments that the suite dictates, else a sample for each required one.
fn arguments_for(tool: &Value, context: &Value) -> Object {
    let dictated =
        context["toolCalls"].as_array().into_iter().flatten().find(|call| call["name"] == tool["name"]);
    if let Some(arguments) = dictated.and_then(|call| call["arguments"].as_object()) {
        return arguments.clone();
    }
    let schema = &tool["inputSchema"];
    let required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    required.map(|name| (name.to_owned(), sample(&schema["properties"][name]))).collect()
}

fn sample(schema: &Value) -> Value {
    match (schema.get("default"), schema["type"].as_str()) {
        (Some(default), _) => default.clone(),
        (None, Some("number" | "integer")) => json!(2),
        (None, Some("boolean")) => json!(true),
        (None, Some("object")) => json!({}),
        _ => json!("sample"),
    }
}

async fn call(client: &Client, tool: &Value, arguments: Object) -> Outcome {
    // A tool whose header annotations are invalid must not be used.
    let Ok(mirrored) = ParamHeaders::from_schema(&tool["inputSchema"]) else { return Ok(()) };
    let mut request = request(method::TOOLS_CALL, &json!({ "name": tool["name"], "arguments": arguments }));
    request.param_headers = mirrored.headers(&arguments);
    complete(client, request).await
}

fn request(method: &'static str, params: &Value) -> Request {
    let mut request = Request::new(method, json::raw(params), Instant::now() + TIMEOUT);
    request.name = header::name_parameter(method).and_then(|key| params[key].as_str()).map(str::to_owned);
    request.capabilities = offered();
    request
}

async fn complete(client: &Client, mut request: Request) -> Outcome {
    let mut exchange = client.request(request.clone()).await?;
    for _ in 0..MAX_ROUNDS {
        let asked = match exchange.next().await {
            Ok(Event::InputRequired(asked)) => asked,
            Err(error) if error.rpc().is_none() => return Err(error.into()),
            // Neither progress nor logs were asked for, so this is the server's answer.
            _ => return Ok(()),
        };
        let answers: Object =
            asked.requests.iter().map(|question| (question.key.clone(), answer(question))).collect();
        match asked.resume {
            Resume::Parked => exchange.answer(&answers).await,
            Resume::Resend(state) => {
                request.request_state = state;
                request.input_responses = Some(json::raw(&answers));
                exchange = client.request(request.clone()).await?;
            }
        }
    }
    Err("the server keeps asking".into())
}

fn answer(question: &InputRequest) -> Value {
    match question.method.as_str() {
        method::ROOTS_LIST => json!({ "roots": [] }),
        method::SAMPLE => {
            json!({ "role": "assistant", "model": "none", "content": { "type": "text", "text": "" } })
        }
        _ => {
            let fields = question.params["requestedSchema"]["properties"].as_object().into_iter().flatten();
            let content: Object = fields.map(|(name, field)| (name.clone(), sample(field))).collect();
            json!({ "action": "accept", "content": content })
        }
    }
}
