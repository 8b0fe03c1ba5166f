//! A rough reading of well-formed rule files, apart from the parser under test.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

#[derive(Clone, Debug, Default)]
pub struct Rule {
    pub id: String,
    pub phase: u8,
    /// Whether a match is reported.
    pub logs: bool,
    pub multi_match: bool,
    pub links: Vec<Link>,
}

#[derive(Clone, Debug, Default)]
pub struct Link {
    /// Without the exclusions.
    pub targets: Vec<String>,
    pub negated: bool,
    /// `pmFromFile` has become `pm`.
    pub operator: String,
    pub argument: String,
    pub phrases: Vec<String>,
    pub transforms: Vec<String>,
}

/// The rules of each `.conf` file in `folder`.
pub fn read_folder(folder: &Path) -> Result<Vec<Rule>> {
    let entries =
        fs::read_dir(folder).with_context(|| format!("cannot read {}", folder.display()))?;
    let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "conf"));
    paths.sort();
    let text = paths.iter().map(fs::read_to_string).collect::<Result<String, _>>()?;
    read(&text, folder)
}

pub fn read(text: &str, data_folder: &Path) -> Result<Vec<Rule>> {
    let mut rules: Vec<Rule> = Vec::new();
    for line in text.replace("\\\n", "").lines().map(str::trim) {
        let Some(rest) = line.strip_prefix("SecRule ") else { continue };
        let (targets, operator, actions) =
            split(rest).with_context(|| format!("cannot read {line}"))?;
        let actions: Vec<&str> = actions.split(',').map(str::trim).collect();
        let values =
            |name: &'static str| actions.iter().filter_map(move |action| action.strip_prefix(name));
        if let Some(id) = values("id:").next() {
            let phase = values("phase:").next().map_or(Ok(1), str::parse)?;
            let logs = values("msg:").next().is_some() && !actions.contains(&"nolog");
            let multi_match = actions.contains(&"multiMatch");
            rules.push(Rule { id: id.into(), phase, logs, multi_match, links: Vec::new() });
        }
        let (name, argument) = operator.split_once(' ').unwrap_or((operator, ""));
        let mut link = Link {
            targets: targets
                .split('|')
                .filter(|target| !target.starts_with('!'))
                .map(Into::into)
                .collect(),
            negated: name.starts_with('!'),
            operator: name.trim_start_matches(['!', '@']).replace("pmFromFile", "pm"),
            argument: argument.into(),
            phrases: Vec::new(),
            transforms: values("t:").filter(|&name| name != "none").map(Into::into).collect(),
        };
        if name.ends_with("@pmFromFile") {
            let data = fs::read_to_string(data_folder.join(argument))?;
            link.phrases = data
                .lines()
                .filter(|line| !line.is_empty() && !line.starts_with('#'))
                .map(Into::into)
                .collect();
        } else if link.operator == "pm" {
            link.phrases = argument.split_whitespace().map(Into::into).collect();
        }
        rules.last_mut().context("the first rule has no id")?.links.push(link);
    }
    Ok(rules)
}

fn split(rule: &str) -> Option<(&str, &str, &str)> {
    let (targets, rest) = rule.split_once(" \"")?;
    let end = rest.match_indices('"').map(|(at, _)| at).find(|&at| !rest[..at].ends_with('\\'))?;
    Some((targets, &rest[..end], rest[end + 1..].trim().trim_matches('"')))
}

impl Rule {
    /// Those of every link, without any `&`.
    pub fn targets(&self) -> impl Iterator<Item = &str> {
        self.links
            .iter()
            .flat_map(|link| &link.targets)
            .map(|target| target.trim_start_matches('&'))
    }

    pub fn reads_the_score(&self) -> bool {
        self.targets().any(|target| target.ends_with("ANOMALY_SCORE"))
    }
}

impl std::fmt::Display for Rule {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Some(Link { targets, operator, argument, transforms, .. }) = self.links.first() else {
            return Ok(());
        };
        write!(f, "{} @{operator} {argument:.60} {}", targets[0], transforms.join(","))
    }
}
