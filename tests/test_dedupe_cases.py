"""What `dedupe` must merge and what it must keep apart, with no options."""

import numpy as np
import pandas as pd
import pytest
from invented import GIVEN, Inventor

import canopies

HOME, TOWN = "31 Tansy Crescent", "Eastmere"


@pytest.fixture(params=[0, 2000], ids=["alone", "among strangers"])
def labels_of(request):
    def labels_of(rows, headings="name"):
        table = pd.DataFrame(rows, columns=headings.split())
        whole = pd.concat([table, Inventor(1).table(table.columns, request.param)])
        return canopies.dedupe(whole).labels[: len(table)].tolist()

    return labels_of


@pytest.mark.parametrize(
    "texts",
    [
        [f"Harrowgate Income Trust {number}" for number in (12, 47, 305)],
        [f"Brightwater Fund {number}" for number in ("", "II", "III", "VIII", "XIII")],
        [f"Flat {flat}, 70 Pellam Wharf Road" for flat in (1, 2, "2B", "2C")],
        ["Flat 1, 2 Pellam Wharf Road", "Flat 2, 1 Pellam Wharf Road", "12 Pellam Wharf Road"],
        ["North Veldoria", "South Veldoria", "Veldoria"],
        ["Zorn International Holdings Limited", "Kemp International Holdings Limited"],
        [f"Velmorin tablets {dose}" for dose in ("2.5 mg", "25 mg", "5.2 mg", "2.5 ml", "2.5 mcg")],
        ["Velmorin drops .5 ml", "Velmorin drops 5 ml", "Norvex (.25 in)", "Norvex (25 in)"],
        ["Cold store at -18 degrees", "Cold store at 18 degrees"],
        ["Cold store (-18)", "Cold store (18)", "Reading lens -.75", "Reading lens .75"],
        ["Norvex Orbit 21", "Norvex Orbit 21+", "Norvex Orbit 21 Pro"],
        [f"Norvex gift card {currency}100" for currency in "$€£¥₹"],
        ["Learning C", "Learning C++", "Learning C#"],
        [f"Norvex Orbit cordless drill kit with case and charger, {c}" for c in ("red", "blue")],
        [f"Norvex {gb}GB Orbit Duo Mark 2 high speed media card - NV{gb}G" for gb in (1, 16)],
        ["Night ferry from Eastmere to Westby", "Night ferry from Westby to Eastmere"],
        ["Norvex Orbit backup agent NVBRA1150", "Norvex Orbit backup agent NVBURA1150"],
        ["Brian Quillfeather", "Brianna Quillfeather"],
        ["Krasnaya Veldoria", "Yasnaya Veldoria"],
        ["Daniel Quillfeather", "Daniela Quillfeather", "Mario Oxley-Brand", "Maria Oxley-Brand"],
        ["Anna Quillfeather", "Alan Quillfeather", "A. Quillfeather"],
        ["王建国", "王建华", "王国建", "김민수", "김민주"],
        ["北京青岚科技有限公司", "南京青岚科技有限公司"],
        ["東京都港区芝浦1-2-3", "東京都港区芝浦1-3-2", "東京都港区芝浦12-3"],
        ["N/A", "N/A", "unknown", "Unknown", "", "", "-", "-", None, None],
    ],
    ids=lambda texts: texts[0],
)
def test_texts_stay_apart(labels_of, texts):
    assert labels_of(texts) == list(range(len(texts)))


@pytest.mark.parametrize(
    "texts",
    [
        ["Ormsby Freight Partners 7", "Ormsby Frieght Partners 7"],
        ["Q.R.X. Ltd", "QRX Ltd."],
        ["Ormsby & Tarn Limited", "ORMSBY AND TARN LTD"],
        ["Siobhán O\u2019Dea", "siobhan o'dea", "Siobhan ODea"],
        ["Quillfeather, Anna", "Anna Quillfeather", "Anna M. Quillfeather"],
        ["70 Pellam Wharf Road", "70 Pellam Wharf Rd.", "70 Pellamwharf Road"],
        ["Velmorin 2.50mg, 1,000 tablets", "Velmorin 2.5 mg 1000 tablets"],
        ["Norvex gift card €100", "Norvex gift card € 100.00"],
        ["Velmorin 2,5 mg", "Velmorin 2.50 mg"],
        ["Camps Orbit jacket by Campos", "Campos Orbit jacket by Campos"],
        ["020 7946 0958", "0207 946 0958", "02079460958"],
        ["Анна Кузнецова-Орлова", "Анна Кузнецва Орлова"],
        ["北京青岚科技有限公司", "北京 青岚科技\uff08有限公司\uff09"],
        ["ｱｵﾊﾞ商事 １２号", "アオバ商事12号"],
        ["서울 청람 물산", "서울청람물산"],
    ],
    ids=lambda texts: texts[0],
)
def test_texts_merge(labels_of, texts):
    assert labels_of(texts) == [0] * len(texts)


@pytest.mark.parametrize(
    "headings",
    [
        "name street",
        "name born street town",
        "first last street town phone",
        "last first street town phone",
        "street town phone last first born",
    ],
)
@pytest.mark.parametrize("born", ["1989-11-27", "1961-03-02", ""], ids=["child", "twin", "unknown"])
def test_a_household_stays_apart(labels_of, headings, born):
    anna = {"first": "Anna", "last": "Quillfeather", "born": "1961-03-02"}
    anna |= {"street": HOME, "town": TOWN, "phone": "614-555-0172"}
    people = [anna, anna | {"last": "Quilfeather"}, anna | {"first": "Tobias", "born": born}]
    rows = [person | {"name": f"{person['first']} {person['last']}"} for person in people]
    assert labels_of(rows, headings) == [0, 0, 1]


def test_a_household_stays_apart_under_unknown_headings(labels_of):
    rows = [("Quillfeather", first, HOME, "614-555-0172") for first in ("Anna", "Tobias")]
    assert labels_of(rows, "a b c d") == [0, 1]


def test_a_son_is_not_his_father(labels_of):
    rows = [
        ("Tobias Quillfeather", born, HOME, "614-555-0172") for born in ("1951-03-02", "1989-11-27")
    ]
    assert labels_of(rows, "name born street phone") == [0, 1]


def test_a_date_may_be_written_in_any_way(labels_of):
    dates = ["1961-03-02", "02/03/1961", "2 Mar 1961", "March 2, 1961", "19610302"]
    for date in dates[1:]:
        rows = [("Anna Quillfeather", born, HOME) for born in (dates[0], date)]
        assert labels_of(rows, "name born street") == [0, 0], date


def test_flats_with_letters_stay_apart():
    rows = [("Pellam Wharf House", HOME, f"Flat {letter}") for letter in "AB"]
    assert canopies.dedupe(pd.DataFrame(rows)).labels.tolist() == [0, 1]


def test_details_may_change(labels_of):
    rows = [("Anna Quillfeather", HOME, phone) for phone in ("614-555-0172", "380-555-9044")]
    assert labels_of(rows, "name street phone") == [0, 0]


def test_an_email_address_does_not_count_the_name_twice(labels_of):
    rows = [
        ("Anna Quill", "Eastmere", "aquill7@post.example"),
        ("Anna Quill", "Westby", "aquill81@post.example"),
    ]
    assert labels_of(rows, "name town email") == [0, 1]


def test_a_thin_row_joins_neither_of_two_people(labels_of):
    rows = [(first, "Quillfeather", HOME, TOWN) for first in ("Anna", "Alan", "", "A.")]
    labels = labels_of(rows, "first last street town")
    assert labels[:2] == [0, 1]
    assert min(labels[2:]) == 2


def test_placeholders_are_no_evidence(labels_of):
    rows = [
        (name, "not provided", "No fixed address", "000-000-0000") for name in ("Al Wu", "Bo Li")
    ]
    rows += [("N/A",) * 4, ("", "", TOWN, "")] * 2
    assert labels_of(rows, "name born street phone") == list(range(6))


@pytest.mark.parametrize("name", ["Na", "Nan", "Nat", "Nil"])
def test_a_given_name_is_no_placeholder(name):
    def labels(first):
        family = {"first": [first, "Tobias"], "last": "Quillfeather", "street": HOME}
        return canopies.dedupe(pd.DataFrame(family).assign(phone="614-555-0172")).labels.tolist()

    assert (labels(name), labels(name.upper())) == ([0, 1], [0, 0])


def test_variants_of_a_product_stay_apart():
    invent = Inventor(2)
    rows = []
    for _ in range(200):
        title, text = f"{invent.word()} {invent.word()}", " ".join(invent.word() for _ in range(8))
        rows += [(title, text, invent.phone(), *rest) for rest in [("red", "S"), ("blue", "S")]]
    copies = [(invent.typo(title), *rest) for title, *rest in rows]
    table = pd.DataFrame(rows + copies, columns=["title", "text", "code", "colour", "size"])
    assert canopies.dedupe(table).labels.tolist() == [*range(400)] * 2


def test_couples_stay_apart_among_duplicates():
    invent = Inventor(3)
    table, people = invent.customers(2000, 1000)
    partners = table[:300].assign(born="")
    partners["first"] = [invent.choice([n for n in GIVEN if n != own]) for own in partners["first"]]
    labels = canopies.dedupe(pd.concat([table, partners])).labels
    assert labels.tolist() == [*people, *range(2000, 2300)]


def test_addresses_on_few_streets_stay_apart():
    invent = Inventor(4)
    streets = [f"{invent.word()} Street, {TOWN} {invent.randint(43000, 43020)}" for _ in range(600)]
    texts = [f"{n // 600 + 1} {streets[n % 600]}" for n in invent.sample(range(600_000), 88_000)]
    assert canopies.dedupe(texts).labels.max() == 87_999


def test_a_crowd_of_strangers_stays_apart():
    invent = Inventor(5)
    pools = {"first": GIVEN * 20, "number": [str(n) for n in range(1, 100)]}
    pools |= {heading: [invent.word() for _ in range(1000)] for heading in ("last", "street")}
    table = pd.DataFrame({h: invent.choices(pool, k=100_000) for h, pool in pools.items()})
    sizes = np.bincount(canopies.dedupe(table.drop_duplicates()).labels)
    assert sizes[sizes > 1].sum() < 200


def test_documents_merge_with_their_edited_copies(labels_of):
    invent = Inventor(6)
    texts = invent.documents(100, 1000)
    texts += [[invent.word() if invent.random() < 0.03 else w for w in t] for t in texts[:20]]
    assert labels_of(list(map(" ".join, texts))) == [*range(100), *range(20)]


@pytest.mark.parametrize("blank", [Inventor.word, Inventor.phone])
def test_form_letters_stay_apart(blank):
    invent = Inventor(7)
    form = " ".join(*invent.documents(1, 120))
    letters = [f"Dear {blank(invent)} {blank(invent)}, {form}" for _ in range(300)]
    assert canopies.dedupe(letters).labels.max() == 299


@pytest.mark.parametrize(("letters", "copies"), [(300, 10_000), (1500, 500)])
def test_many_copies_with_a_typo_each_are_one_cluster(letters, copies):
    invent = Inventor(8)
    words = [invent.word()[: invent.randint(2, 9)] for _ in range(letters)]
    text = " ".join(words)[:letters]
    assert canopies.dedupe([invent.typo(text) for _ in range(copies)]).labels.max() == 0
