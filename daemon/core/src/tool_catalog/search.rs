//! Finds added tools by words, for `use_tool`.

use std::collections::BTreeSet;

use super::catalog::{CatalogTool, MAX_NAMED_TOOLS, ToolCatalog};

const MAX_QUERY_WORDS: usize = 20;
/// This many of the best matches are given in full, if they fit.
const MAX_DEFINITIONS: usize = 5;

/// A tool, with its name and description in lower case.
struct SearchedTool<'a> {
    tool: &'a CatalogTool,
    name: String,
    description: String,
}

impl<'a> SearchedTool<'a> {
    fn new(tool: &'a CatalogTool) -> Self {
        Self { tool, name: tool.spec.name.to_lowercase(), description: tool.spec.description.to_lowercase() }
    }

    /// A word counts most as a whole part of the name. The weight is 0 if the tool does not have the word.
    fn weight(&self, word: &str) -> u8 {
        let is_part_of_name = self.name.split(['_', '-']).any(|part| part == word);
        u8::from(is_part_of_name) * 2 + u8::from(self.name.contains(word)) + u8::from(self.description.contains(word))
    }
}

impl ToolCatalog {
    /// For the model: the definitions of the best matches, in about `room` bytes, and the names of the next best.
    pub fn search(&self, query: &str, room: usize) -> String {
        let matches = self.best_matches(&query.to_lowercase());
        if matches.is_empty() {
            return format!("None of the {} tools matches. Try other words.", self.tools.len());
        }
        let mut text = String::new();
        let mut next_best = Vec::new();
        for (rank, tool) in matches.iter().take(MAX_NAMED_TOOLS).enumerate() {
            if rank == 0 || rank < MAX_DEFINITIONS && text.len() + tool.definition().len() < room {
                text += &(tool.definition() + "\n");
            } else {
                next_best.push(tool.spec.name.as_str());
            }
        }
        if !next_best.is_empty() {
            text += &format!("{} tools match. The next best: {}", matches.len(), next_best.join(", "));
        }
        text
    }

    /// The tools that match a query in lower case, the best first. A query with no words matches every tool.
    fn best_matches(&self, query: &str) -> Vec<&CatalogTool> {
        let words: BTreeSet<&str> =
            query.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
        let tools: Vec<SearchedTool> = self.tools.values().map(SearchedTool::new).collect();
        // A word counts for more the fewer tools have it.
        let rarity = |word: &str| 1.0 / tools.iter().filter(|tool| tool.weight(word) > 0).count().max(1) as f64;
        let words: Vec<(&str, f64)> =
            words.into_iter().take(MAX_QUERY_WORDS).map(|word| (word, rarity(word))).collect();
        let named = self.find(query.trim());
        let mut scored = Vec::new();
        for searched in &tools {
            let score = if named == Some(searched.tool) {
                f64::INFINITY
            } else {
                words.iter().map(|(word, rarity)| f64::from(searched.weight(word)) * rarity).sum()
            };
            if score > 0.0 || words.is_empty() {
                scored.push((score, searched.tool));
            }
        }
        scored.sort_by(|a, b| b.0.total_cmp(&a.0));
        scored.into_iter().map(|(_, tool)| tool).collect()
    }
}
