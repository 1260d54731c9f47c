//! Hostward inside another program's model loop: `cargo run --example embed -- "TASK"`.
//!
//! You play the model. Type each call as `TOOL {"json": "arguments"}`, and end with Ctrl-D.

use hostward::{Answer, Host};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    hostward::run_if_launcher();
    tokio::runtime::Runtime::new()?.block_on(async {
        let ask = |question| async move {
            println!("{question}\nRun it? [y/N]");
            if next_line().await.as_deref() == Some("y") { Answer::Approve } else { Answer::Deny }
        };
        let host = Host::builder().approver(ask).open()?;
        let conversation = host.conversation();
        conversation.user_said(&std::env::args().nth(1).unwrap_or_default()).await?;
        for tool in host.tools().await {
            println!("offered: {} {}", tool.name, tool.input_schema);
        }
        while let Some(call) = next_line().await {
            let (tool, arguments) = call.split_once(' ').unwrap_or((&call, ""));
            match conversation.call(tool, arguments).await {
                Ok(output) => println!("{}", output.fenced()),
                Err(error) => println!("{:?}: {error}", error.kind()),
            }
        }
        Ok(host.shutdown().await?)
    })
}

async fn next_line() -> Option<String> {
    tokio::task::spawn_blocking(|| std::io::stdin().lines().next()?.ok()).await.ok()?
}
