//! The security page cites tests as its evidence, so they must exist.

use std::fs;
use std::path::Path;

#[test]
fn every_test_that_the_security_page_names_exists() {
    let docs = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/2-security");
    let page = fs::read_to_string(docs.join("security.md")).unwrap();
    let attacks = page.split("\n## ").find(|section| section.starts_with("Known attacks")).unwrap();
    let rows: Vec<&str> =
        attacks.lines().filter(|line| line.starts_with("| ") && !line.starts_with("| Attack")).collect();
    assert!(!rows.is_empty());
    for row in rows {
        // Each citation in the last column is [`test`](file).
        let links = row.rsplit(" | ").next().unwrap().split("[`").skip(1);
        let cited: Vec<_> = links.filter_map(|link| link.split_once(')')?.0.split_once("`](")).collect();
        assert!(!cited.is_empty(), "no test is named in {row}");
        for (test, file) in cited {
            let source =
                fs::read_to_string(docs.join(file)).unwrap_or_else(|error| panic!("{file}: {error}"));
            assert!(source.contains(&format!("fn {test}(")), "{file} has no test {test}");
        }
    }
}
