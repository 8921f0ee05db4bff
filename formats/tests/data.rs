//! Tables of trials as people save them, and the conditions that pick their rows.

use psyforge_formats::{Condition, Level, Table, TableError};

fn table(text: &str) -> Table {
    Table::parse(text, &["rt", "side"]).unwrap()
}

fn times(table: &Table) -> Result<Vec<Option<f64>>, TableError> {
    (0..table.rows()).map(|row| table.column("rt")?.optional_number(row)).collect()
}

#[test]
fn ordinary_variants_read_alike() {
    for text in [
        "side,rt\nleft,0.5\nright,1.234\nleft,\n",
        "\u{feff}RT ;Side\r\n0,5;left\r\n;;\r\n1,234;RIGHT\r\nNA;left\r\n",
        "sep=;\nside;rt\nleft;0.5\nright;1.234\nleft;nan\n",
        "Session 3, Monday\nrows,3\n\nside\trt\tnote\nleft\t0,5\ta, b\nright\t1,234\t\nleft\tn/a\t\n",
        "side,rt\nleft,\"0,5\"\nright,\"1,234\"\nside,rt\nleft,None\n",
        "```\nside | rt\nleft | 5e-1\nright | 1.234\nleft | .\n```\n",
        "side    rt\n left   0.5\nright 1.234\n left    NA\n",
        "side,rt,note\nleft,0.5,\"tired,\nand late\"\nright,1.234,\nleft,,\n",
        // R's `write.table`, with its several options.
        "\"side\" \"rt\" \"note\"\n\"1\" \"left\" 0.5 \"\"\n\"2\" \"right\" 1.234 \"\"\n\"3\" \"left\" NA \"\"\n",
        "\"side\" \"n\" \"rt\"\n\"7\" \"left\" 1 0.5\n\"2\" \"right\" 2 1.234\n\"3\" \"left\" 3 \n",
        "\"rt\"\t\"side\"\t\"n\"\n\"a\"\t0.5\t\"left\"\t1\n\"b\"\t1.234\t\"right\"\t2\n\"c\"\tNA\t\"left\"\t3\n",
        "\"side\",\"rt\",\"note\"\n\"3\",\"left\",0.5,\n\"1\",\"right\",1.234,\n\"2\",\"left\",NA,\n",
        "\"note\" \"side\" \"rt\"\n\"1\" \"a \\\"b\\\" c\" \"left\" 0.5\n\"2\" \"\" \"right\" 1.234\n\"3\" \"\" \"left\" NA\n",
        "side rt\n1 left 0.5\n2 right 1.234\n3 left NA\n",
        "   side    rt\n1  left 0.500\n2 right 1.234\n3  left    NA\n",
        // fast-dm and NumPy.
        "# side rt\n\tleft\t0.5\n# a pause\n\tright\t1.234\n\tleft\tNA\n",
        "#side\trt\n\tleft\t0.5\n\tright\t1.234\n\tleft\tNA\n",
        "# side,rt\nleft,0.5\nright,1.234\nleft,nan\n",
        "#\tside\trt\n1\tleft\t0.5\n2\tright\t1.234\n3\tleft\t\n",
        // A separator after each row.
        "trial,side,rt,note\n1,left,0.5,a,\n2,right,1.234,b,\n3,left,,c,\n",
        "\"trial\",\"side\",\"rt\",\"n\"\n\"1\",\"left\",\"0.5\",\"a\",\n\"2\",\"right\",\"1.234\",\"a\",\n\"3\",\"left\",\"\",\"a\",\n",
        ",side,rt,\n0,left,0.5,\n1,right,1.234\n2,left,,\n",
    ] {
        let table = table(text);
        assert_eq!(times(&table), Ok(vec![Some(0.5), Some(1.234), None]), "{text:?}");
        assert_eq!(table.column("side").unwrap().levels(&[0, 1, 2]).unwrap().1, [0, 1, 0], "{text:?}");
    }
}

#[test]
fn other_encodings_matter_only_in_cells_that_are_used() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let utf16: Vec<u8> = "\u{feff}name\trt\nZoë\t0.5\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (bytes, is_legible) in [(&utf16[..], true), (b"name,rt\nZo\xeb,0.5\n", false)] {
        std::fs::write(&file, bytes).unwrap();
        let table = Table::read(&file, &["rt"]).unwrap();
        assert_eq!(times(&table), Ok(vec![Some(0.5)]));
        assert_eq!(table.column("name").unwrap().levels(&[0]).is_ok(), is_legible);
    }
}

#[test]
fn what_cannot_be_read_is_named_with_its_place() {
    for (text, message) in [
        ("title\nside,rt\nleft,s\n", "row 3, column `rt`: `s` is not a number"),
        ("side,rt\nleft,inf\n", "row 2, column `rt`: `inf` is not a finite number"),
        (
            "side\trt\nleft\t1,234\nleft\t987\n",
            "row 2, column `rt`: `1,234` could be a fraction or thousands",
        ),
        ("side;rt\n0,5;987\n0,5;1.234\n", "row 3, column `rt`: `1.234` could be a fraction or thousands"),
        ("side;rt\nl;987\nr;1.234\n", "row 3, column `rt`: `1.234` could be a fraction or thousands"),
        ("rt,side\n0.5,\"late\n0.7,\n0.6,\n", "row 2: the quote before `late"),
        ("a,side,rt\n1,\"l,0.5\n2,\"r,0.7\n", "row 2: the quote before `l,0.5"),
        ("side rt note\n1 left 0.5 \n2 left 0.7 \n", "row 1: each row has one cell more than the header"),
        ("side,rt,note\n7,left,0.5,\n3,left,0.7,\n", "row 1: each row has one cell more than the header"),
        ("trial rt side\n1 0.5 left a\n2 0.7 left b\n", "row 1: each row has one cell more than the header"),
        ("side,rt\n1,0,5\n2,0,7\n", "row 2: `1,0,5` has 3 cells, but the header has 2; a decimal comma"),
        ("side,rt,rt\nleft,1,2\n", "row 1, column `rt`: is given twice"),
        ("side,time\nleft,1\n", "there is no column `rt`; the choices are side, time"),
        ("side,rt,block\nleft,1,1\nleft,1\n", "row 3: `left,1` has 2 cells, but the header has 3"),
    ] {
        let error = Table::parse(text, &["rt", "side"]).and_then(|table| times(&table)).unwrap_err();
        assert!(error.to_string().starts_with(message), "{error}");
    }
}

#[test]
fn levels_are_numbers_in_order_unless_that_would_lose_something() {
    let levels = |text: &str| table(text).column("side").unwrap().levels(&[0, 1, 2]).unwrap();
    assert_eq!(
        levels("side\n10\n2.0\n2.0\n"),
        (vec![Level::Number(2.0), Level::Number(10.0)], vec![1, 0, 0])
    );
    assert_eq!(levels("side\n007\n7\n007\n").0, ["007", "7"].map(|label| Level::Label(label.into())));
}

#[test]
fn conditions_pick_rows() {
    let table = table("side,rt,bad\nleft,0.1,TRUE\nRight,0.5,false\nup,2,0\nleft,,1\n");
    let (yes, no) = (Some(true), Some(false));
    for (text, verdicts) in [
        ("rt > 0.1", [no, yes, yes, None]),
        ("0.1<=RT<2", [yes, yes, no, None]),
        ("0.5 >= rt", [yes, yes, no, None]),
        ("rt == 2.0", [no, no, yes, None]),
        ("side != 'left'", [no, yes, yes, no]),
        ("side = right,up and rt < 1", [no, yes, no, no]),
        ("rt == NA", [no, no, no, yes]),
        ("bad", [yes, no, no, yes]),
    ] {
        assert_eq!(
            text.parse::<Condition>().unwrap().test(&table, &[0, 1, 2, 3]).unwrap(),
            verdicts,
            "{text}"
        );
    }
    for text in ["", "rt >", "rt => 1", "rt > fast", "side == a or b", "side == a == b"] {
        assert!(text.parse::<Condition>().is_err(), "{text}");
    }
}
