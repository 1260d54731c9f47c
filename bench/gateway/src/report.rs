//! The table, in Markdown.

use crate::rows::{Row, Target};
use crate::stage::Subject;

/// One row's figures, from every run.
pub(crate) struct Samples {
    pub(crate) row: &'static Row,
    by_subject: [Vec<f64>; 4],
}

struct Verdict {
    ratio: f64,
    target: String,
    holds: bool,
}

impl Samples {
    pub(crate) fn new(row: &'static Row) -> Self {
        Self { row, by_subject: Default::default() }
    }

    pub(crate) fn add(&mut self, subject: Subject, figure: f64) {
        self.by_subject[subject as usize].push(figure);
    }

    fn median(&self, subject: Subject) -> Option<f64> {
        median(self.by_subject[subject as usize].clone())
    }

    /// `None` if the row has no target, or what it is compared with was left out.
    fn verdict(&self, above: Option<&Self>) -> Option<Verdict> {
        let ours = self.median(Subject::Hostward)?;
        let at_most = |ours: f64, peer: f64, share: f64, of: &str| Verdict {
            ratio: ours / peer,
            target: format!("≤ {share} × {of}"),
            holds: ours <= share * peer,
        };
        Some(match self.row.target {
            Target::None => return None,
            Target::OfPeer(share) => at_most(ours, self.median(Subject::Peer)?, share, "peer"),
            Target::AddsNoMore => {
                let direct = self.median(Subject::Direct)?;
                at_most(ours - direct, self.median(Subject::Peer)? - direct, 1.0, "what peer adds")
            }
            Target::TimesAbove(times) => {
                let ratio = ours / above?.median(Subject::Hostward)?;
                Verdict { ratio, target: format!("≥ {times} × row above"), holds: ratio >= times }
            }
        })
    }

    /// Hostward's figure as a multiple of the bare relay's. Of a latency, it compares what each adds.
    fn times_relay(&self) -> Option<f64> {
        let direct =
            if let Target::AddsNoMore = self.row.target { self.median(Subject::Direct)? } else { 0.0 };
        Some((self.median(Subject::Hostward)? - direct) / (self.median(Subject::Relay)? - direct))
    }

    fn range(&self) -> Option<String> {
        let figures = self.by_subject[Subject::Hostward as usize].iter().copied();
        let (least, most) = (figures.clone().reduce(f64::min)?, figures.reduce(f64::max)?);
        Some(format!(" ({}–{})", rounded(least), rounded(most)))
    }
}

/// Prints the table, and says whether every target in it holds.
pub(crate) fn print(table: &[Samples]) -> bool {
    println!("| Work | Direct | Relay | Peer | Hostward (range) | × relay | Ratio | Target | Result |");
    println!("|---|--:|--:|--:|--:|--:|--:|---|---|");
    let (mut all_hold, mut above) = (true, None);
    for samples in table {
        let subjects = [Subject::Direct, Subject::Relay, Subject::Peer, Subject::Hostward];
        let medians = subjects.map(|subject| samples.median(subject).map(rounded).unwrap_or_default());
        let verdict = samples.verdict(above.replace(samples));
        all_hold &= verdict.as_ref().is_none_or(|verdict| verdict.holds);
        let verdict = verdict.map_or("| |".into(), |Verdict { ratio, target, holds }| {
            format!("{ratio:.2} | {target} | {}", if holds { "pass" } else { "**miss**" })
        });
        let range = samples.range().unwrap_or_default();
        let of_relay = samples.times_relay().map(|times| format!("{times:.1}")).unwrap_or_default();
        println!("| {} | {}{range} | {of_relay} | {verdict} |", samples.row.title, medians.join(" | "));
    }
    all_hold
}

pub(crate) fn median(mut figures: Vec<f64>) -> Option<f64> {
    figures.sort_by(f64::total_cmp);
    Some(figures.get(figures.len() / 2)?.midpoint(figures[(figures.len() - 1) / 2]))
}

fn rounded(figure: f64) -> String {
    format!("{figure:.*}", usize::from(figure < 100.0))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rows::Work;

    fn samples(target: Target, figures: &[(Subject, f64)]) -> Samples {
        let mut samples = Samples::new(Box::leak(Box::new(Row { title: "", work: Work::StartUp, target })));
        figures.iter().for_each(|(subject, figure)| samples.add(*subject, *figure));
        samples
    }

    #[test]
    fn each_kind_of_target_can_hold_and_miss() {
        let above = samples(Target::None, &[(Subject::Hostward, 10.0)]);
        let holds = |target, ours| {
            let figures = [(Subject::Direct, 60.0), (Subject::Peer, 100.0), (Subject::Hostward, ours)];
            samples(target, &figures).verdict(Some(&above)).unwrap().holds
        };
        for (target, pass, miss) in [
            (Target::OfPeer(0.5), 50.0, 51.0),
            (Target::AddsNoMore, 100.0, 101.0),
            (Target::TimesAbove(5.0), 50.0, 49.0),
        ] {
            assert!(holds(target, pass) && !holds(target, miss));
        }
    }

    #[test]
    fn a_row_is_compared_with_the_relay_where_that_was_measured() {
        let figures = [(Subject::Hostward, 120.0), (Subject::Direct, 60.0), (Subject::Relay, 80.0)];
        assert_eq!(samples(Target::OfPeer(0.4), &figures).times_relay(), Some(1.5));
        assert_eq!(samples(Target::AddsNoMore, &figures).times_relay(), Some(3.0));
        assert_eq!(samples(Target::None, &figures[..1]).times_relay(), None);
    }

    #[test]
    fn a_median_ignores_outliers() {
        assert_eq!(median(vec![900.0, 1.0, 3.0]), Some(3.0));
        assert_eq!(median(vec![900.0, 1.0, 3.0, 5.0]), Some(4.0));
        assert_eq!(median(Vec::new()), None);
    }
}
