//! The picture of the servers.

use askama::Template;
use hostward_judge::Outlook;
use hostward_present::report::Channel;
use hostward_present::units;
use hostward_store::{Notice, NoticeKind};

use super::exposure::Exposure;
use crate::page::{Frame, Page, show};
use crate::session::Visit;

/// In the order of [`Exposure::risks`], with their CSS classes.
const RISKS: [(&str, &str); 3] = [("Untrusted text", "text"), ("Secrets", "secret"), ("A way out", "exit")];

#[derive(Template)]
#[template(path = "servers.html")]
struct Servers {
    frame: Frame,
    servers: Vec<Exposure>,
    /// Blocked hosts and failed starts.
    notices: Vec<Notice>,
    grants: usize,
}

/// The channels of one kind, as one arrow toward the model. It is drawn as the most open of them.
struct Lane {
    title: &'static str,
    label: String,
    channel: Channel,
}

pub(super) async fn page(visit: Visit) -> Page {
    let (servers, mut notices) = (Exposure::all(&visit.host.snapshot()), Vec::new());
    for server in &servers {
        notices.extend(visit.host.stored().notices(&server.name).await?);
    }
    notices.retain(|notice| notice.kind != NoticeKind::Drift);
    let grants = visit.host.stored().grants().await?.len();
    show(&Servers { frame: visit.frame("servers").await?, servers, notices, grants })
}

impl Servers {
    /// For each risk, the servers that bring it.
    fn sources(&self) -> [Vec<&str>; 3] {
        [0, 1, 2].map(|risk| {
            self.servers.iter().filter(|it| it.risks()[risk]).map(|it| it.name.as_str()).collect()
        })
    }

    /// The judge takes an editor's conversation to hold third-party text, whether or not a server brings any.
    fn all_meet(&self) -> bool {
        self.sources()[1..].iter().all(|servers| !servers.is_empty())
    }

    fn held_after_a_secret(&self) -> String {
        self.names(|outlook| outlook.is_after_secret && !outlook.is_waived)
    }

    fn waived(&self) -> String {
        self.names(|outlook| outlook.is_waived)
    }

    /// By server. The tables name the rest of a long list.
    fn names(&self, is_chosen: fn(Outlook) -> bool) -> String {
        let of_server = |server: &Exposure| {
            let chosen = server.items.iter().filter(|item| is_chosen(item.outlook));
            let names = units::some_of(chosen.map(|item| &item.name), 3);
            (!names.is_empty()).then(|| format!("{names} on {}", server.name))
        };
        self.servers.iter().filter_map(of_server).collect::<Vec<_>>().join("; ")
    }
}

impl Exposure {
    fn lanes(&self) -> [Lane; 3] {
        [("tool", "Results"), ("resource", "Resources"), ("prompt", "Prompts")].map(|(kind, title)| {
            let count =
                |channel| self.items.iter().filter(|it| it.kind == kind && it.channel == channel).count();
            let (channel, label) = match (count(Channel::Open), count(Channel::Projected)) {
                (0, 0) => (Channel::Closed, "closed".to_owned()),
                (0, projected) => (Channel::Projected, format!("{projected} projected")),
                (open, 0) => (Channel::Open, format!("{open} open")),
                (open, projected) => (Channel::Open, format!("{open} open, {projected} projected")),
            };
            Lane { title, label, channel }
        })
    }
}
