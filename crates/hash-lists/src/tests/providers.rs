//! Ids, labels and withdrawals in each provider's format.

use tamis_hash::Hash;

use super::*;

#[test]
fn ncmec_entries_are_keyed_by_member_and_id() {
    let (wide, pdq) = (&hashes(Kind::L2, 1)[0], &hashes(Kind::Pdq, 1)[0]);
    let page = format!(
        r#"<?xml version="1.0"?>
        <queryResult xmlns="https://hashsharing.ncmec.org/hashsharing/v2"><images>
          <image><id>e1</id><member id="7">A &amp; B</member><classification>A1</classification>
            <feedback><member id="9">Other</member></feedback>
            <fingerprints><md5>00</md5><pdna>{}</pdna><pdq>{}</pdq><other href="x"/></fingerprints></image>
          <image><member id="8">C</member><id>e1</id><fingerprints><md5>00</md5></fingerprints></image>
          <deletedImage><member id="7">A</member><id>e0</id></deletedImage>
        </images><videos><deletedVideo><member id="7"/><id>e1</id></deletedVideo></videos></queryResult>"#,
        hex(wide),
        hex(pdq)
    );
    for (kind, hash) in [(Kind::L2, wide), (Kind::Pdq, pdq)] {
        let (changes, _) = read(&ListOptions::new().kind(kind), "page", page.as_bytes()).unwrap();
        let added = add(hash, "7:e1", &["member=A & B", "classification=A1"]);
        assert_eq!(changes, [added, Change::Remove("8:e1".into()), Change::Remove("7:e0".into())]);
    }
    let error = read(&ListOptions::new(), "page", page.as_bytes()).unwrap_err();
    assert!(error.to_string().ends_with("both l2-144 and pdq hashes"));
    assert_eq!(error.setting(), Some(ListSetting::Kind));
}

#[test]
fn threatexchange_deletes_by_id() {
    let hash = &hashes(Kind::Pdq, 1)[0];
    let records = [
        format!(
            r#"{{"id":"7","type":"HASH_PDQ","indicator":"{}","should_delete":false,"tags":["a"]}}"#,
            hex(hash)
        ),
        format!(r#"{{"id":"8","type":"HASH_SHA256","indicator":"{}"}}"#, hex(hash)),
        r#"{"id":9,"should_delete":true}"#.into(),
    ];
    let expected = [add(hash, "7", &["a"]), Change::Remove("9".into())];
    assert_eq!(changes(&records.join("\n")), expected);
    assert_eq!(changes(&format!(r#"{{"data":[{}],"paging":{{}}}}"#, records.join(","))), expected);
}

#[test]
fn stopncii_withdraws_by_hash() {
    let hash = &hashes(Kind::Pdq, 1)[0];
    let record = |kind, status| {
        format!(r#"{{"signalType":"{kind}","hashValue":"{}","hashStatus":"{status}"}}"#, hex(hash))
    };
    let records = [
        record("ImagePDQ", "Active"),
        record("VideoMD5", "Active"),
        record("ImagePDQ", "Withdrawn"),
    ];
    assert_eq!(
        changes(&format!(r#"{{"count":3,"hashRecords":[{}]}}"#, records.join(","))),
        [Change::AddOnce(entry(hash, "", &[])), Change::RemoveHash(Hash::new(hash).unwrap())]
    );
}

#[test]
fn project_vic_keeps_the_category() {
    let list = hashes(Kind::L2, 2);
    let media = format!(
        r#"{{"MediaID":1,"Category":0,"MD5":"00","PhotoDNA":"{}"}},{{"MediaID":2,"PhotoDNA":null}},
        {{"MediaID":3,"Category":1,"AlternativeHashes":[{{"HashName":"PhotoDNA","HashValue":"{}"}}]}}"#,
        base64(&list[0]),
        base64(&list[1])
    );
    let context = r#""@odata.context":"http://example.com/ProjectVic/DataModels/2.0.xml""#;
    for value in [media.clone(), format!(r#"{{"CaseID":"c","Media":[{media}]}}"#)] {
        let expected = [add(&list[0], "1", &["category=0"]), add(&list[1], "3", &["category=1"])];
        assert_eq!(changes(&format!(r#"{{{context},"value":[{value}]}}"#)), expected);
    }
}

#[test]
fn pdq_tools_give_each_orientation_an_id_and_drop_low_quality() {
    let list = hashes(Kind::Pdq, 8);
    let eight: Vec<_> = list.iter().map(|hash| hex(hash)).collect();
    let found = changes(&format!("{},90,a,b.jpg\n{},49,flat.jpg\n", eight.join(","), eight[0]));
    assert_eq!(found[8..], [Change::Remove("flat.jpg".into())]);
    assert_eq!(found[..2], [add(&list[0], "a,b.jpg", &[]), add(&list[1], "a,b.jpg#rot90", &[])]);
}

#[test]
fn columns_become_labels_unless_they_hold_hashes() {
    let list = hashes(Kind::L2, 2);
    let (first, second) = (hex(&list[0]), hex(&list[1]));
    let table = format!("Id,PhotoDNA,Category,tags,copy\n1,{first},A1,old,{second}\n");
    assert_eq!(changes(&table), [add(&list[0], "1", &["category=A1", "old"])]);
    let repeated = format!("{first},spam\n{second},spam\n");
    assert_eq!(changes(&repeated), [add(&list[0], "", &["spam"]), add(&list[1], "", &["spam"])]);
}
