//! serde types and dynamic values, in both directions.

use std::collections::BTreeMap;
use std::fmt::Debug;

use ecko::{Engine, ErrorKind, Function, Value};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{failure, shown};

#[derive(Clone, Debug, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
enum Shape {
    Dot,
    Circle(u32),
    Line(i8, i8),
    Rect { w: u8, h: u8 },
}

#[track_caller]
fn round_trip<T: Debug + DeserializeOwned + PartialEq + Send + Serialize>(
    engine: &mut Engine,
    value: T,
) {
    engine.set("x", &value).unwrap();
    assert_eq!(engine.eval::<T>("[x][0]").unwrap(), value);
    assert_eq!(Value::new(&value).unwrap().to::<T>().unwrap(), value);
}

#[track_caller]
fn refusal<T: Debug + DeserializeOwned + Send>(code: &str) -> String {
    let error = Engine::new().eval::<T>(code).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Mismatch, "{error}");
    error.message().to_owned()
}

#[test]
fn every_shape_of_serde_type_comes_back() {
    #[derive(Debug, Deserialize, PartialEq, Serialize)]
    struct Id(u16);
    #[derive(Debug, Deserialize, PartialEq, Serialize)]
    struct Drawing {
        id: Id,
        note: Option<String>,
        shapes: Vec<Shape>,
    }
    #[derive(Debug, Deserialize, PartialEq, Serialize)]
    #[serde(tag = "type")]
    enum Event {
        Saved {
            #[serde(flatten)]
            drawing: Drawing,
        },
    }
    let shapes = vec![Shape::Dot, Shape::Circle(2), Shape::Line(-1, 1), Shape::Rect { w: 3, h: 4 }];
    let engine = &mut Engine::new();
    round_trip(engine, (true, i64::MIN, 1.5f32, 'é', "long enough to be allocated".to_owned(), ()));
    round_trip(engine, Drawing { id: Id(1), note: None, shapes: shapes.clone() });
    round_trip(engine, Event::Saved { drawing: Drawing { id: Id(1), note: None, shapes } });
    round_trip(engine, BTreeMap::from([(-3, true), (10, false)]));
    round_trip(engine, BTreeMap::from([(Shape::Dot, 1)]));
    round_trip(engine, vec![Ok(1), Err("no".to_owned())]);
    round_trip(engine, std::time::Duration::from_millis(1500));
}

#[test]
fn random_data_comes_back_and_is_what_json_would_give() {
    fn generate(random: &mut fastrand::Rng, depth: u32) -> serde_json::Value {
        let text = |random: &mut fastrand::Rng| -> String {
            (0..random.usize(..12)).map(|_| random.char(..)).collect()
        };
        let len = random.usize(..12 >> depth);
        match random.u8(..if depth < 3 { 7 } else { 5 }) {
            0 => json!(null),
            1 => json!(random.bool()),
            2 => json!(random.i64(..)),
            3 => json!(f64::from(random.i16(..)) / 8.0),
            4 => json!(text(random)),
            5 => (0..len).map(|_| generate(random, depth + 1)).collect(),
            _ => (0..len).map(|_| (text(random), generate(random, depth + 1))).collect(),
        }
    }
    let (mut engine, mut random) = (Engine::new(), fastrand::Rng::with_seed(7));
    engine.eval::<()>("fn decode(text) = json_decode(text)").unwrap();
    for _ in 0..200 {
        let data = generate(&mut random, 0);
        let decoded: Value = engine.call("decode", (data.to_string(),)).unwrap();
        assert_eq!(decoded, Value::new(&data).unwrap());
        assert_eq!(serde_json::to_value(&decoded).unwrap(), data);
        assert_eq!(serde_json::from_str::<Value>(&data.to_string()).unwrap(), decoded);
        round_trip(&mut engine, data);
    }
}

#[test]
fn enums_are_variants() {
    let mut engine = Engine::new();
    let code = "type Shape = Dot | Circle { value: Int } | Line { a: Int, b: Int } | Rect { w: Int, h: Int }
        fn size(shape: Shape) = match shape {
            Dot => 0, Circle(r) => r, Line(a, b) => b - a, Rect { w, h } => w * h
        }";
    engine.eval::<()>(code).unwrap();
    let shapes = [Shape::Dot, Shape::Circle(2), Shape::Line(-1, 4), Shape::Rect { w: 3, h: 4 }];
    let sizes = shapes.each_ref().map(|shape| engine.call::<i64>("size", (shape,)).unwrap());
    assert_eq!(sizes, [0, 2, 5, 12]);
    let declared = "[Dot, Circle(2), Line(-1, 4), Rect(3, 4)]";
    let plain = r#"["Dot", { Circle: 2 }, { Line: [-1, 4] }, { Rect: { w: 3, h: 4 } }]"#;
    assert_eq!(engine.eval::<Vec<Shape>>(declared).unwrap(), shapes);
    assert_eq!(engine.eval::<Vec<Shape>>(plain).unwrap(), shapes);

    engine.set("results", [Ok(1), Err("no")]).unwrap();
    assert_eq!(shown(&mut engine, r#"results == [Ok(1), Err("no")]"#), "true");
    let options = engine.eval::<Vec<Option<i64>>>("[Some(1), None, null, 2]").unwrap();
    assert_eq!(options, [Some(1), None, None, Some(2)]);
    assert!(engine.call::<i64>("size", (Ok::<_, ()>(1),)).is_err());
}

#[test]
fn records_ranges_bytes_and_decimals_convert() {
    let mut engine = Engine::new();
    let pin = engine.eval::<serde_json::Value>("type Pin { x: Int }\n[Pin(3), 1.10m]").unwrap();
    assert_eq!(pin, json!([{ "x": 3 }, "1.10"]));
    assert_eq!(engine.eval::<Vec<u8>>("1..=3").unwrap(), [1, 2, 3]);
    assert_eq!(engine.eval::<Vec<u8>>(r#"bytes("hi")"#).unwrap(), b"hi");
    engine.set("data", Value::bytes(b"hi")).unwrap();
    assert_eq!(shown(&mut engine, "string(data)"), "hi");
}

#[test]
fn nothing_is_converted_with_a_loss() {
    assert_eq!(refusal::<i64>("1.0"), "the result: expected Int, got float");
    assert_eq!(refusal::<bool>("0"), "the result: expected Bool, got int");
    assert_eq!(refusal::<f64>("1.10m"), "the result: expected Float, got decimal");
    assert_eq!(refusal::<usize>("-1"), "the result: expected an Int of at least 0, got -1");
    assert_eq!(refusal::<(u8, u8)>("[1, 2, 3]"), "the result: expected 2 items, got 3");
    assert_eq!(
        refusal::<Shape>("1"),
        "the result: expected Shape (Dot, Circle, Line, Rect), got int"
    );
    assert_eq!(
        refusal::<serde_json::Value>("{ run: print }"),
        "the result, at run: expected plain data, got function"
    );
}

#[test]
fn values_and_functions_pass_inside_other_types() {
    #[derive(Deserialize, Serialize)]
    struct Rule {
        check: Function,
        extra: Value,
    }
    let mut engine = Engine::new();
    let rule: Rule =
        engine.eval("let c = cell(1)\n{ check: fn(n) n > 2, extra: [c, 1.50m] }").unwrap();
    assert!(engine.call::<bool>(&rule.check, (3,)).unwrap());
    engine.set("rule", &rule).unwrap();
    assert_eq!(shown(&mut engine, "[rule.check(1), rule.extra == [c, 1.50m]]"), "[false, true]");
    assert!(serde_json::to_string(&rule).is_err());
}

#[test]
fn a_secret_leaves_only_by_reveal() {
    for code in ["secret(\"hunter2\")", "[secret(\"hunter2\")]", "{ Circle: secret(\"hunter2\") }"]
    {
        let mut engine = Engine::new();
        let value: Value = engine.eval(code).unwrap();
        let thrown = failure(&mut engine, &format!("error({code})"));
        let texts = [
            refusal::<String>(code),
            refusal::<Shape>(code),
            refusal::<serde_json::Value>(code),
            serde_json::to_string(&value).unwrap_err().to_string(),
            format!("{value} {value:?} {} {:?}", thrown.message(), thrown.thrown::<String>()),
        ];
        assert!(texts.iter().all(|text| !text.contains("hunter2")), "{texts:?}");
    }
    let mut engine = Engine::new();
    engine.set("key", Value::secret("hunter2")).unwrap();
    assert_eq!(shown(&mut engine, "\"{key} {reveal(key)}\""), "[secret] hunter2");
    assert_eq!(engine.get::<Value>("key").unwrap().reveal(), Some("hunter2".into()));
}

#[test]
fn a_deep_or_enormous_value_is_refused() {
    let deep = "mut x = []\nfor i in 0..50000 { x = [x] }\nx";
    assert!(refusal::<serde_json::Value>(deep).ends_with("it nests more than 128 deep"));
    let value: Value = Engine::new().eval(deep).unwrap();
    assert!(serde_json::to_string(&value).is_err());

    let mut engine = Engine::builder().max_memory(1 << 20).build();
    for code in ["mut x = [1]\nfor i in 0..60 { x = [x, x] }\nx", "0..1000000000000"] {
        let error = engine.eval::<serde_json::Value>(code).unwrap_err();
        assert!(error.message().ends_with("a copy would take over 1048576 bytes"), "{error}");
    }
}

#[test]
fn a_decimal_is_a_decimal_wherever_it_stands() {
    #[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
    struct Net(ecko::Decimal);

    #[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
    struct Line {
        price: ecko::Decimal,
        rebate: Option<Box<ecko::Decimal>>,
        rates: Vec<ecko::Decimal>,
        net: Net,
        code: String,
    }

    let price: ecko::Decimal = "1234567890123456789.50".parse().unwrap();
    let (rebate, rates, net) = (Some(price.into()), vec![price], Net(price));
    let line = Line { price, rebate, rates, net, code: "19.99".into() };
    let mut engine = Engine::new();
    engine.define("half", |price: ecko::Decimal| price / ecko::Decimal::TWO);
    engine.set("line", &line).unwrap();
    assert_eq!(
        shown(
            &mut engine,
            "map([line.rebate, line.rates[0], line.net, half(3m), line.code], type_of)"
        ),
        "[decimal, decimal, decimal, decimal, string]"
    );
    assert_eq!(shown(&mut engine, "line.price * 2"), "2469135780246913579.00");
    let doubled: Line = engine.eval("line.price *= 2\nline").unwrap();
    assert_eq!(doubled, Line { price: price * ecko::Decimal::TWO, ..line });
}
