use super::*;

fn tests(xml: impl AsRef<[u8]>) -> Result<Vec<Test>, Error> {
    read(xml.as_ref(), 5, &|text| text.replace("a&b", "***"))
}

/// `tests/fixtures/junit/README.md` says how each was made.
#[test]
fn the_real_output_of_five_tools_is_read() {
    for (tool, suite, name, words, place, others) in [
        (
            "pytest",
            "tests.test_cart",
            "test_total",
            "assert 3 == 4",
            "tests/test_cart.py:10",
            [1, 1],
        ),
        ("nextest", "cart", "total", "left: 3\n right: 4", "src/lib.rs:6", [2, 0]),
        (
            "gotestsum",
            "example.com/cart",
            "TestTotal",
            "total = 3, want <4>",
            "cart_test.go:8",
            [1, 1],
        ),
        (
            "jest",
            "cart",
            "cart total",
            "Expected: 4\nReceived: 3",
            "/srv/app/js/cart.test.js:4",
            [1, 1],
        ),
        (
            "surefire",
            "shop.CartTest",
            "total",
            "expected:<4> but was:<3>",
            "CartTest.java:9",
            [1, 1],
        ),
    ] {
        let path = format!("{}/../../tests/fixtures/junit/{tool}.xml", env!("CARGO_MANIFEST_DIR"));
        let all = tests(std::fs::read(path).unwrap()).unwrap();
        let with = |status| all.iter().filter(|it| it.status == status).collect::<Vec<_>>();
        let [failed] = with(TestStatus::Failed)[..] else { panic!("{tool}: {all:#?}") };
        assert_eq!((&*failed.suite, &*failed.name), (suite, name));
        let start: Vec<_> = failed.message.as_ref().unwrap().lines().take(4).collect();
        assert!(start.join("\n").contains(words), "{tool}: {start:#?}");
        assert_eq!(format!("{}:{}", failed.file.as_ref().unwrap(), failed.line.unwrap()), place);
        assert!(failed.seconds.is_some(), "{tool}");
        assert_eq!([TestStatus::Passed, TestStatus::Skipped].map(|it| with(it).len()), others);
        assert_eq!(all.iter().any(|it| it.has_flaked), tool == "nextest");
    }
}

#[test]
fn each_way_of_saving_gives_the_same_tests() {
    let xml = "<testsuite name='s'>\r\n\
        <testcase name='é'><failure>a\r\nb</failure></testcase></testsuite>";
    let clean = tests(xml.replace('\r', "")).unwrap();
    assert_eq!((&*clean[0].name, clean[0].message.as_deref()), ("é", Some("a\nb")));
    let marked = format!("\u{feff}<?xml version='1.0' encoding='UTF-8'?>{xml}");
    let utf16: Vec<u8> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin = format!("<?xml version='1.0' encoding='ISO-8859-1'?>{xml}");
    for bytes in [marked.into_bytes(), utf16, latin.chars().map(|c| c as u8).collect()] {
        assert_eq!(tests(bytes).unwrap(), clean);
    }
}

#[test]
fn an_entity_stays_text_and_a_secret_is_hidden_however_it_was_escaped() {
    let xml = r#"<!DOCTYPE t [<!ENTITY a "expanded"><!ENTITY b SYSTEM "other.txt">]>
        <testsuite><testcase name="&a;"><error>&a;&b; &lt;&#65; a&amp;b</error></testcase>
        </testsuite>"#;
    let [test] = &tests(xml).unwrap()[..] else { panic!() };
    assert_eq!((&*test.name, test.message.as_deref()), ("&a;", Some("&a;&b; <A ***")));
}

#[test]
fn a_report_that_is_broken_or_past_a_limit_gives_no_test() {
    let many = format!("<testsuite>{}</testsuite>", "<testcase/>".repeat(6));
    for (xml, expected) in [
        ("", Error::NotJunit),
        ("ok 1 - tap", Error::NotJunit),
        ("<html><testcase/></html>", Error::NotJunit),
        ("<testsuite><testcase name='a'/>", Error::CutShort),
        (&"<testsuite>".repeat(65), Error::TooDeep),
        (&many, Error::TooManyTests),
    ] {
        assert_eq!(tests(xml), Err(expected), "{xml}");
    }
    let crossed = tests("<testsuite>\n<testcase></testsuite>");
    assert!(matches!(crossed, Err(Error::Malformed { line: 2, .. })), "{crossed:?}");
}
