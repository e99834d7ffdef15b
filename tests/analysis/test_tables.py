"""Tables of ratings, as people save and type them."""

import datetime
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fagans_fast.analysis import DataSet, RatingsError
from fagans_fast.analysis.matching import PhotoIndex, photos_in
from fagans_fast.analysis.ratings import read_ratings

LETTERS = PhotoIndex(Path("faces"), ["a.jpg", "b.jpg", "sub/\u00e9 c.jpg"])
NUMBERS = PhotoIndex(Path("faces"), ["001.jpg", "002.jpg", "003.jpg"])
MEANS = [3.5, 2, 4.25]


def read(table, photos=LETTERS, by=(), **options):
    if isinstance(table, str):
        table = table.replace("C.jpg", "\u00e9 c.jpg").encode()
    if isinstance(table, bytes):
        Path("ratings.csv").write_bytes(table)
        table = "ratings.csv"
    return read_ratings(DataSet("faces", table, **options), photos, by)


def means(*arguments, **options):
    return list(read(*arguments, **options).rows.groupby("photo").rating.mean())


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save("ratings.xlsx")
    return Path("ratings.xlsx")


SAME = {
    "plain": "file,score\na.jpg,3.5\nb.jpg,2\nC.jpg,4.25\n",
    "Excel in Europe": "\ufeffsep=;\r\nBild;Note\r\na.jpg;3,5\r\nb.jpg;2\r\nC.jpg;4,25\r\n;\r\n",
    "quoted commas": '"file","score"\n"a.jpg","3,5"\n"b.jpg","2"\n"C.jpg","4,25"',
    "tabs": "score\tImage Name\n3,5\ta.jpg\n2\tb.jpg\n4,25\tC.jpg\n",
    "titles": "Faces; wave 2\nFile:,x.csv\n\nfile,score\n,(1-5)\na.jpg,3.5\nb.jpg,2\nC.jpg,4.25",
    "totals": "file,score\nz.jpg,1\na.jpg,3.5\n\nb.jpg,2\nC.jpg,4.25\nTotal,999\n,999\n",
    "no header": 'z.jpg 1\na.jpg 3.5\nb.jpg  2 \n"C.jpg" 4.25\n',
    "typed": "File , Rating (1-5)\n A.JPG , 3.50\nb, +2\nSub\\e\u0301 c.jpg, \uff14.25\n",
    "paths": "path,score\n/data/a.jpg,3.5\n./b.jpg,2\nD:\\x\\sub\\C.jpg,4.25\n",
    "an index": ",file,score\n0,a.jpg,3.5\n1,b.jpg,2\n2,C.jpg,4.25\n",
    "summaries": "id,mean_rating,sd_rating,n_raters,age\na,3.5,1,9,20\nb,2,1,9,30\nC.jpg,4.25,2,9,",
    "long": "trial,rater,file,rating,rt\n"
    "1,7,a,3,900\n2,8,a,4,800\n3,7,b,2,7\n4,8,b,NA,6\n5,7,C.jpg,4.25,5",
    "long, no raters": "file,score\na.jpg,3\na.jpg,4\nb.jpg,2\nC.jpg,4.25\n",
    "one rater twice": "rater,file,score\nx,a,2\nx,a,4\ny,a,4\nx,b,2\nx,C.jpg,4.25\n",
    "wide": "file,Ann,Bo,age\na.jpg,3,4,50\nb.jpg,2,,60\nC.jpg,4,4.5,70\n",
    "wide, by number": "file,1,2\na.jpg,3,4\nb.jpg,-,2\nC.jpg,4,4.5\n",
    "wide, with a mean": "mean,file,rating_1,rating_2\n3.4,a,3,4\n2,b,2,n/a\n4.2,C.jpg,4,4.5\n",
    "a survey": "who,age,a.jpg,b.jpg,C.jpg\n,,Rate it,Rate it,Rate it\n"
    "x,30,3,2,4\ny,41,4,,4.5\nMean,1,1,1,1",
}
BY_NUMBER = {
    "zeros kept": "id,score\n001,3.5\n002,2\n003,4.25\n",
    "zeros lost": "score;id\n3,5;1\n2;2\n4,25;3.0\n",
    "no header": "1,3.5\n2,2\n3,4.25\n",
    "long": "id,rater,face,score\n1,1,1,3\n2,2,1,4\n3,3,2,2\n4,1,3,4.25\n",
    "wide": "photo,1,2,3\n1,3,4,\n2,2,2,2\n3,4,,4.5\n",
    "a survey": "rater,1,2,3\n1,3,2,4\n2,4,2,4.5\n",
}


@pytest.mark.parametrize("kind", SAME)
def test_each_way_to_save_a_table_gives_the_same_scores(kind):
    assert means(SAME[kind]) == MEANS


@pytest.mark.parametrize("kind", BY_NUMBER)
def test_photos_with_numbers_for_names(kind):
    assert means(BY_NUMBER[kind], NUMBERS) == MEANS


@pytest.mark.lower_bounds
def test_a_workbook_and_a_data_frame():
    rows = [
        ["Wave 2"],
        [],
        [None, "id", "score"],
        [None, 1, 3.5],
        [None, "002", "2"],
        [None, 3, 4.25],
    ]
    assert means(workbook(notes=[["Ask Bo"]], data=rows), NUMBERS) == MEANS
    assert means(workbook(old=rows[:4], new=rows), NUMBERS, sheet="new") == MEANS
    frame = pd.DataFrame({"score": [*MEANS, None], "file": ["001", "002", "003", "003"]})
    assert means(frame, NUMBERS) == means(frame.set_index("file"), NUMBERS) == MEANS
    assert means(frame.iloc[[2, 0, 1]].convert_dtypes(), NUMBERS) == MEANS


@pytest.mark.parametrize(
    ("table", "message", "remedy"),
    [
        ("file,vote_a,vote_b\na,3,4\nb,2,2\nC.jpg,4,4.5", "a pattern", {"score_column": "vote_*"}),
        (
            "Wer,Bild,Note\n1,a,3\n2,a,4\n1,b,2\n2,b,2\n1,C.jpg,4.25",
            "'Wer', 'Note'",
            {"rater_column": "Wer"},
        ),
        (
            "file,trust score,beauty\na,1,3.5\nb,1,2\nC.jpg,1,4.25",
            "could be in",
            {"score_column": "Beauty"},
        ),
        (
            "file,x,y,Alter\na,3,4,50\nb,2,2,60\nC.jpg,4,4.5,70",
            "'Alter' is not on",
            {"ignore": "alter"},
        ),
        (
            "file,score\na,3.5\nb,2\nb,-99\nC.jpg,4.25",
            "line 4: the rating -99 is far",
            {"scale": (1, 5)},
        ),
        (
            "judge,user,file,score\nx,p,a,3.5\nx,p,b,2\ny,p,C.jpg,4.25",
            "raters could",
            {"rater_column": "judge"},
        ),
    ],
)
def test_an_ambiguous_table_is_refused_until_an_option_settles_it(table, message, remedy):
    with pytest.raises(RatingsError, match=message):
        read(table)
    assert means(table, **remedy) == MEANS


def test_numbers_that_only_seem_to_be_names():
    with pytest.raises(RatingsError, match="'file' names none of the photos"):
        read("id,file,score\n1,x.jpg,3\n2,y.jpg,4", NUMBERS)
    table = "Proband,Bild,Note\n1,1,3.5\n2,2,2\n3,3,4.25"
    with pytest.raises(RatingsError, match="--name-column"):
        read(table, NUMBERS)
    assert means(table, NUMBERS, name_column="bild", rater_column="Proband") == MEANS


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("", "it is empty"),
        ("file,score\n", "It starts: file,score"),
        ("file,score\nx.jpg,3\n", "such as a.jpg"),
        ("file,score\na.jpg,3,5\nb.jpg,2\n", "line 2 has more cells"),
        ("a.jpg,3,5\nb.jpg,2\n", "no row of headings"),
        ("file,score\na.jpg,3\nb.jpg,good\n", "line 3: the rating 'good' is not a number"),
        ("file,score\na.jpg,3\nb.jpg,inf\n", "line 3: the rating 'inf' is not a number"),
        ("file,x,y\na.jpg,3,3\nb.jpg,4?,2\nC.jpg,1,1", "line 3: the rating '4\\?'"),
        ('file,score\na.jpg,3\n"b.jpg,2\nC.jpg,1\n', "line 3 has a stray or unclosed quote"),
        ("file,score\na.jpg,\nb.jpg,NA\n", "no photo has a rating"),
        ("file,vote\na,0\na,1\nb,1\nb,9\n", "line 5: the rating 9 is far from the others"),
        ("file,age\na.jpg,30\n", "none of its columns"),
        ("file,score\na.jpg,1\n" + ",2\n" * 5, "cells are merged"),
        ("file,score\na.jpg,3".encode("utf-16"), "save it as CSV UTF-8"),
        ("file,score\n\u00e9.jpg,3".encode("cp1252"), "save it as CSV UTF-8"),
        (b"PK\3\4 and no more", "damaged"),
        (Path("absent.csv"), "cannot read it: No such file"),
    ],
)
def test_a_bad_table_is_refused_with_the_cause(table, message):
    with pytest.raises(RatingsError, match=message):
        read(table)


def test_a_bad_workbook_is_refused_with_the_cause():
    rows = [["file", "score"], ["a.jpg", 2], ["b.jpg", datetime.date(2026, 5, 3)]]
    with pytest.raises(RatingsError, match="line 3: the rating '2026-05-03'"):
        read(workbook(data=rows))
    with pytest.raises(RatingsError, match="one, two all name photos"):
        read(workbook(one=rows, two=rows))


def test_a_table_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr("fagans_fast.analysis.sheet.MAX_MEGABYTES", 1)
    with pytest.raises(RatingsError, match="larger than 1 MB"):
        read("a.jpg,1\n" * 130_000)


CELLS = [
    "a.jpg",
    "b",
    "1",
    "2",
    "3,5",
    "99",
    "",
    "NA",
    "file",
    "id",
    "score",
    "mean",
    "rater",
    "sex",
    '"',
]


@settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.lists(st.sampled_from(CELLS), max_size=4), max_size=5), st.booleans())
def test_any_table_is_read_or_refused(rows, numbered):
    photos = NUMBERS if numbered else LETTERS
    try:
        ratings = read("\n".join(map(";".join, rows)), photos)
    except RatingsError:
        return
    assert ratings.rows.rating.notna().all()
    assert set(ratings.rows.photo) | set(ratings.left_out) >= set(photos.paths)


def test_all_that_is_not_used_is_listed():
    photos = PhotoIndex(Path("faces"), ["a.jpg", "b.jpg", "c.jpg", "x/d.jpg", "y/d.jpg"])
    ratings = read("file,score\nz.jpg,1\na.jpg,2\nb.jpg,\nd.jpg,3\ny/d.jpg,4\n,5", photos)
    assert ratings.left_out == {
        "z.jpg": "no such photo",
        "line 7, which has no name": "no such photo",
        "d.jpg": "fits several photos, such as x/d.jpg and y/d.jpg",
        **dict.fromkeys(["b.jpg", "c.jpg", "x/d.jpg"], "no rating"),
    }


def test_the_notes_say_how_the_columns_were_taken():
    (note,) = read("file,Ann,Bo,age\na,1,2,30\nb,2,3,40").notes
    assert "2 raters: 'Ann', 'Bo'" in note
    assert "not used: 'age'" in note


def test_a_rating_never_goes_to_a_namesake_in_another_folder():
    names = ["men/1.jpg", "women/1.jpg"]
    assert PhotoIndex(Path("all"), ["women/1.jpg"]).match(names)[0] == {
        "women/1.jpg": "women/1.jpg"
    }
    assert PhotoIndex(Path("all/women"), ["1.jpg"]).match(names)[0] == {"women/1.jpg": "1.jpg"}
    assert PhotoIndex(Path("mixed"), ["1.jpg"]).match(names)[0] == {}


def test_listing_skips_hidden_files_and_link_cycles():
    for name in ("a.JPG", "._a.JPG", "notes.txt", ".cache/b.jpg", "sub/c.png"):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).touch()
    Path("sub/back").symlink_to("..")
    assert list(photos_in(Path())) == ["a.JPG", "sub/c.png"]


def test_gender_is_the_faces_and_not_the_raters():
    groups = read("file,score,Sex,site\na,1,F.,X\nb,2,Man,\uff58\nC.jpg,3,,y", by=["site"]).groups
    assert groups.to_dict("list") == {"gender": ["female", "male", "not given"], "site": [*"xxy"]}
    raters = "rater,gender,site,file,score\n1,f,p,a,1\n2,m,q,a,2\n1,f,p,b,3"
    assert "gender" not in read(raters).groups
    assert "gender" not in read(raters.replace(",m,", ",f,")).groups
    assert "gender" in read("rater,gender,file,score\n1,f,a,1\n2,f,a,2\n1,m,b,3").groups
    with pytest.raises(RatingsError, match="must describe the face"):
        read(raters, by=["site"])
