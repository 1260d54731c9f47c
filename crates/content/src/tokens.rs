//! Token counts. The tables take about a tenth of a second to load, so they load on the first count.

/// The tokenizer behind [`count`]. For models that use another, counts are estimates.
pub const TOKENIZER: &str = "o200k_base";

/// How many tokens `text` costs.
pub fn count(text: &str) -> usize {
    bpe_openai::o200k_base().count(text)
}
