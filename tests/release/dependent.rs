//! A user's program, which `scripts/test-release` builds outside the checkout.

use tamis::{
    Action, Request, RuleSet,
    hash::{Change, Changes, Entry, HashIndex, Kind, Threshold},
};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let rules = RuleSet::parse("SecRuleEngine On\nSecRule ARGS evil id:1,phase:1,deny")?;
    assert_eq!(rules.evaluate(&Request::new("GET", "/?q=evil")).action(), Action::Block);
    assert_eq!(rules.evaluate(&Request::new("GET", "/?q=good")).action(), Action::Allow);

    let mut changes = Changes::new(Kind::L2);
    changes.push(Change::Add(Entry::new(&[100; 144])?))?;
    let mut index = HashIndex::new(Kind::L2);
    index.apply(changes)?;
    let hit = index.search(Threshold::DEFAULT)?.nearest(&[101; 144])?;
    assert_eq!(hit.map(|hit| hit.distance()), Some(12.0));
    Ok(())
}
