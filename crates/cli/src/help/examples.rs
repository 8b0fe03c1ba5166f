//! The examples of every command. `scripts/test-docs` runs each of them.

/// What an example is for, and its command line.
type Example = (&'static str, &'static str);

/// The examples of the command that these words run.
#[rustfmt::skip]
pub fn of(words: &str) -> &'static [Example] {
    match words {
        "tamis" => &[
            #[cfg(feature = "rules")]
            ("Judge a server's log by some rules", "tamis eval rules.yaml access.log"),
            #[cfg(feature = "hash")]
            ("Look for listed pictures in a folder", "tamis hash match provider.idx uploads"),
            ("Read the man page", "tamis man | man -l -"),
        ],
        "tamis eval" => &[
            ("Judge a server's log", "tamis eval rules.yaml access.log"),
            ("Search it with one expression", "tamis eval -e 'http.user_agent contains \"curl\"' --only-matches access.log"),
            ("Judge one request by ModSecurity rules", "tamis eval crs.conf --url https://shop.example.com/login -d user=ada --json"),
        ],
        "tamis check" => &[
            ("Check two files as one rule set", "tamis check rules.yaml crs.conf"),
            ("Fail on a warning too", "tamis check --deny-warnings rules.yaml"),
        ],
        "tamis fmt" => &[
            ("Tidy one expression", "tamis fmt -e '(http.host==\"a\")&&!ssl'"),
            ("Rewrite a rule file", "tamis fmt --write rules.yaml"),
        ],
        "tamis explain" => &[
            ("Explain the second request of a file", "tamis explain rules.yaml traffic.jsonl --line 2"),
            ("See why a rule does not match", "tamis explain rules.yaml --url http://shop.example.com/ --rule no-admin"),
        ],
        "tamis diff" => &[
            ("See what an edit changes", "tamis diff rules.yaml new.yaml traffic.jsonl"),
            ("See what one more file changes", "tamis diff --rules rules.yaml --new crs.conf session.har"),
        ],
        "tamis test" => &[
            ("Record today's verdicts as cases", "tamis eval --json --with-request rules.yaml session.har > cases.jsonl"),
            ("Hold the rules to them", "tamis test rules.yaml cases.jsonl"),
        ],
        "tamis profile" => &[
            ("List the five dearest rules", "tamis profile crs.conf access.log --top 5"),
            ("Write a report with charts", "tamis profile crs.conf access.log --html report.html"),
        ],
        "tamis bench" => &[
            ("Record a baseline", "tamis bench --json rules.yaml traffic.jsonl > before.jsonl"),
            ("Fail if other rules are slower", "tamis bench --baseline before.jsonl new.yaml traffic.jsonl"),
        ],
        "tamis proxy" => &[
            ("Log what the rules would stop", "tamis proxy rules.yaml --upstream http://127.0.0.1:3000 --detect-only"),
            ("Stop it, and serve metrics", "tamis proxy rules.yaml --upstream http://127.0.0.1:3000 --admin 9090"),
        ],
        "tamis hash" => &[
            ("Make an index from a provider's list", "tamis hash build monday.xml -o provider.idx"),
            ("Look for its pictures in a folder", "tamis hash match provider.idx uploads"),
        ],
        "tamis hash match" => &[
            ("Match hashes against a list", "tamis hash match list.txt queries.txt"),
            ("Match pictures against two lists, in any orientation", "tamis hash match provider.idx uploads --also partner.csv --rotations --json"),
        ],
        "tamis hash build" => &[
            ("Make one index from two lists", "tamis hash build monday.xml partner.csv -o all.idx"),
            ("Make an allow-list from reviewed pictures", "tamis hash build reviewed -o reviewed.idx"),
        ],
        "tamis hash add" => &[
            ("Apply a provider's update, and record it", "tamis hash add provider.idx tuesday.xml --audit-log audit.jsonl"),
        ],
        "tamis hash remove" => &[
            ("Retract two entries", "tamis hash remove provider.idx 7:e1 7:e2"),
        ],
        "tamis hash disable" => &[
            ("Silence an entry that matches a harmless picture", "tamis hash disable provider.idx 7:e3"),
        ],
        "tamis hash enable" => &[
            ("Disable an entry", "tamis hash disable provider.idx 7:e3"),
            ("Let it match again", "tamis hash enable provider.idx 7:e3"),
        ],
        "tamis hash info" => &[
            ("Verify an index that you were sent", "tamis hash info provider.idx"),
        ],
        "tamis hash image" => &[
            ("Hash one picture", "tamis hash image uploads/a.jpg"),
            ("Make a list from a folder", "tamis hash image reviewed --csv > reviewed.csv"),
        ],
        "tamis completions" => &[
            ("Complete in this bash, or from ~/.bashrc", "source <(tamis completions bash)"),
            ("Write a file for a folder of zsh's $fpath", "tamis completions zsh > _tamis"),
        ],
        "tamis man" => &[
            ("Read the first page", "tamis man | man -l -"),
            ("Install them all", "tamis man -o ~/.local/share/man/man1"),
        ],
        _ => &[],
    }
}
