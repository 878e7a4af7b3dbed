use std::io::Cursor;
use std::path::Path;

use crate::data::tests::shown;
use crate::data::{Options, decode};
use crate::scalar::Dtype::{self, *};

fn load(text: &str, dtype: Dtype, columns: Option<&[i64]>, skip: i64) -> String {
    shown(decode(Path::new("t.csv"), Cursor::new(text), dtype, &Options { member: "", columns, skip }))
}

#[test]
fn ordinary_files_give_the_clean_result() {
    for text in [
        "1.5,2\n-3,4\n",
        "1.5,2\r\n-3,4",
        "1.5,2\r-3,4\r",
        "\u{feff}1.5,2\n-3,4\n",
        "\n1.5,2\n  \n,\n-3,4\n,,\n\n",
        "# run 7; a\n1.5 2\n# more\n-3 4\n# end, at last\n",
        "  1.5   2 \n-3 4\n",
        "1.5\t2\n-3\t4\n",
        "1,5;2\n-3;4\n",
        "1,5\t2\n-3\t4\n",
        "\"1,5\",2\n-3,4\n",
        "\"1.5\", \"2\" \n \"-3\" ,\" 4\"\n",
        "\"x\" \"y\"\n\"1.5\" \"2\"\n-3 4\n",
        "1.5,2,\n-3,4,\n",
        "x;y;;\n1.5;2;;\n-3;4;;\n",
        "+15E-1,2.\n-.3e1,\u{a0}04\n",
        "Rain in 2024; Oslo\n\nx,y\n,mm\n1.5,2\n-3,4\n",
        "Rain,\nStation,7,Oslo\nx,y\n1.5,2\n-3,4\n",
        "sep=;\n01.02.2024\n0-9;10-19\n1.5;2\n-3;4\n",
        "\"Rain\n\"x\",\"y\"\n\"1.5\",2\n-3,4\n",
        "\"x\n1,2\n\",\"y \"\"z\"\"\"\n1.5,2\n-3,4\n",
    ] {
        assert_eq!(load(text, F32, None, 0), "[2, 2] 1.5 2.0 -3.0 4.0", "{text:?}");
    }
}

#[test]
fn utf16_needs_its_mark_and_a_header_may_be_in_any_encoding() {
    let load = |bytes: &[u8]| shown(decode(Path::new("t.TXT"), Cursor::new(bytes), U8, &Options::default()));
    assert_eq!(load(b"\xff\xfe1\0\t\x002\0"), "[1, 2] 1 2");
    assert_eq!(load(b"\xfe\xff\x001\0\t\x002"), "[1, 2] 1 2");
    assert_eq!(load(b"L\xe4nge\n7\n"), "[1] 7");
    assert_eq!(load(b"1\0\t\x002\0"), r"io: `t.TXT`, line 1, column 1: `1\0` is not a number");
}

#[test]
fn cells_are_exact_or_rounded_once() {
    for (text, dtype, expected) in [
        ("9007199254740993.0", I64, "9007199254740993"),
        ("-9.223372036854775808e18", I64, "-9223372036854775808"),
        ("18446744073709551615", U64, "18446744073709551615"),
        ("0.0250e4", U8, "250"),
        ("-0.0e99999999999999999999", U8, "0"),
        ("TRUE", F32, "1.0"),
        ("False", Bool, "false"),
        ("1.0", Bool, "true"),
        ("-Inf", F16, "-inf"),
        ("NaN", F32, "nan"),
        ("-1e-60", F32, "-0.0"),
        // Halfway between two values, and nearer to halfway than an f64 can tell.
        ("16777217", F32, "16777216.0"),
        ("16777217.00000000000000000001", F32, "16777218.0"),
        ("2049", F16, "2048.0"),
        ("-2049.00000000000000000001", F16, "-2050.0"),
        ("2051", F16, "2052.0"),
        ("2050.99999999999999999999", F16, "2050.0"),
        ("65519.99999999999999999999", F16, "65504.0"),
        ("0.0000000298023223876953125", F16, "0.0"),
        ("0.00000002980232238769531250000001", F16, "6e-8"),
    ] {
        assert_eq!(load(text, dtype, None, 0), format!("[1] {expected}"), "{text}");
    }
}

#[test]
fn a_value_that_the_type_cannot_hold_is_refused() {
    for (dtype, texts) in [
        (U8, &["256", "-1", "1.5", "nan", "inf", "1e-400", "1e-99999999999999999999", "1e30"][..]),
        (I64, &["9223372036854775808", "1.00000000000000000001"]),
        (Bool, &["2", "0.5"]),
        (F16, &["65520"]),
        (F32, &["3.5e38", "-1e999"]),
    ] {
        for text in texts {
            let expected = format!("io: `t.csv`, line 1, column 1: `{text}` does not fit in `{dtype}`");
            assert_eq!(load(text, dtype, None, 0), expected);
        }
    }
}

#[test]
fn another_cell_or_a_semicolon_settles_a_comma() {
    assert_eq!(load("1,234;5", F32, None, 0), "[1, 2] 1.234 5.0");
    assert_eq!(load("1,234\t5\n0,125\t6", F32, None, 0), "[2, 2] 1.234 5.0 0.125 6.0");
    assert_eq!(load("1,234\t2,5", F32, Some(&[0]), 0), "[1] 1.234");
    assert_eq!(load("1,234\t2", F32, Some(&[1]), 0), "[1] 2.0");
    assert_eq!(load("1.234;5", F32, None, 0), "[1, 2] 1.234 5.0");
    assert_eq!(load("1,234", F32, None, 0), "[1, 2] 1.0 234.0");
}

#[test]
fn damaged_and_ambiguous_files_name_the_place() {
    for (text, expected) in [
        ("1,2,3\n4,,6", "line 2, column 2: the cell is empty"),
        ("1,2,\n4,5,6", "line 1, column 3: the cell is empty"),
        ("1,2\r\n\r\n3\r\n4,5", "line 3, column 2: this row has 1 cell, and line 1 has 2"),
        ("1,2\n3,4,", "line 2, column 3: this row has 3 cells, and line 1 has 2"),
        ("\"a\r\nb\",c\n1,2\nTotal,2", "line 4, column 1: `Total` is not a number"),
        ("1,2\n#DIV/0!,4\n5,6", "line 2, column 1: `#DIV/0!` is not a number"),
        ("1,2\n3,\"4", "line 2, column 2: `\"4` is not a number"),
        ("1\n\u{1b}[2J", "line 2, column 1: `\\u{1b}[2J` is not a number"),
        ("x,y", "line 1, column 1: `x` is not a number"),
        ("1,234\t5\n2.5\t6", "line 1, column 1: `1,234` may mean 1234 or 1.234"),
        ("1,5;-12.000", "line 1, column 2: `-12.000` may mean -12000 or -12.000"),
        // The first row is damaged, and must not pass for a header.
        ("x,y\n3,n/a\n5,6", "line 2, column 2: `n/a` is not a number"),
        (",0,1\n0,5,6", "line 1, column 1: the cell is empty"),
        ("x,y\n3,4,oops\n5,6", "line 2, column 3: this row has 3 cells, and line 3 has 2"),
        ("x,y\nNA,NA\n5,6", "line 2, column 1: `NA` is not a number"),
        ("x\n\"\"\n5", "line 2, column 1: the cell is empty"),
        ("\"1,234.5\"\n5", "line 1, column 1: `1,234.5` is not a number"),
        ("n/a\n5", "line 1, column 1: `n/a` is not a number"),
        ("１．５\n5", "line 1, column 1: `１．５` is not a number"),
        ("−3\n5", "line 1, column 1: `−3` is not a number"),
        // The last line is cut short, and shows no separator.
        ("1;2\n3;4\n5", "line 1, column 1: this line is separated by semicolons, but the last line is not"),
        ("1,a\n2,b\n3", "line 2, column 1: this line is separated by commas, but the last line is not"),
        ("x,y\n1,2\n3", "line 1, column 1: this line is separated by commas, but the last line is not"),
    ] {
        assert_eq!(load(text, F32, None, 0), format!("io: `t.csv`, {expected}"), "{text:?}");
    }
}

#[test]
fn columns_and_skip_choose_what_is_read() {
    let notes = "x,note,y\n1,\"a; b\",2\n3,5\" pipe,4\n5,,6\n7,\"two\nlines; here\",8\n";
    assert_eq!(load(notes, U8, Some(&[2, 0]), 0), "[4, 2] 2 1 4 3 6 5 8 7");
    assert_eq!(load(notes, U8, Some(&[0]), 3), "[2] 5 7");
    assert_eq!(load("\ntown,2023\n1,10", U8, None, 2), "[1, 2] 1 10");
    assert_eq!(load("name,x\na,\nb,2", U8, Some(&[1]), 0), "io: `t.csv`, line 2, column 2: the cell is empty");
    assert_eq!(
        load("1,2", U8, Some(&[2]), 0),
        "io: `t.csv`, line 1, column 3: `columns` asks for column 2, and this row has 2 columns"
    );
    assert_eq!(load("1,2", U8, None, i64::MAX), format!("io: `t.csv` holds no rows below line {}", i64::MAX));
    assert_eq!(load("", U8, None, 0), "io: `t.csv` holds no rows");
}

#[test]
fn hints_give_the_argument_to_write() {
    let hint = |text: &str| decode(Path::new("t.csv"), Cursor::new(text), F32, &Options::default()).unwrap_err().hint;
    assert!(hint("Rain\n\ntown,2023\n1,10").unwrap().contains("`skip = 3`"));
    assert!(hint("2024\nx,y\n1,10").unwrap().contains("`skip = 1`"));
    assert!(hint("x,kind,y\n1,red,2").unwrap().contains("`columns = [0, 2]`"));
}
