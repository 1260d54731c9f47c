//! The manual's pages, and that their links lead somewhere.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

/// The Markdown files at the top of the repository, in `docs`, and beside the crates, benchmarks and fuzz targets.
pub(crate) fn all() -> Vec<PathBuf> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let entries = |folder: &Path| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let parents = ["docs", "crates", "bench"].map(|name| root.join(name));
    let mut folders: Vec<_> = parents.iter().flat_map(|it| entries(it)).filter(|it| it.is_dir()).collect();
    folders.extend([root.join("docs"), root.join("fuzz"), root]);
    let files = folders.iter().flat_map(|folder| entries(folder));
    files.filter(|path| path.extension() == Some("md".as_ref())).collect()
}

/// The anchors that GitHub gives the headings of a page.
fn anchors(page: &str) -> BTreeSet<String> {
    let (mut anchors, mut heading) = (BTreeSet::new(), String::new());
    for event in Parser::new_ext(page, Options::ENABLE_TABLES) {
        match event {
            Event::Start(Tag::Heading { .. }) => heading.clear(),
            Event::Text(text) | Event::Code(text) => heading.push_str(&text),
            Event::End(TagEnd::Heading(_)) => {
                let is_kept = |c: &char| c.is_alphanumeric() || matches!(c, '-' | '_');
                anchors.insert(heading.to_lowercase().replace(' ', "-").chars().filter(is_kept).collect());
            }
            _ => {}
        }
    }
    anchors
}

fn leads_somewhere(page: &Path, link: &str) -> bool {
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    let file = if file.is_empty() { page.to_owned() } else { page.with_file_name(file) };
    match anchor {
        "" => file.exists(),
        _ => fs::read_to_string(file).is_ok_and(|text| anchors(&text).contains(anchor)),
    }
}

#[test]
fn every_relative_link_and_anchor_in_the_manual_resolves() {
    let (mut links, mut broken) = (0, Vec::new());
    for page in all() {
        for event in Parser::new_ext(&fs::read_to_string(&page).unwrap(), Options::ENABLE_TABLES) {
            if let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = event
                && !dest_url.contains("://")
            {
                links += 1;
                if !leads_somewhere(&page, &dest_url) {
                    broken.push(format!("{}: {dest_url}", page.display()));
                }
            }
        }
    }
    assert!(links > 0 && broken.is_empty(), "{}", broken.join("\n"));
}
