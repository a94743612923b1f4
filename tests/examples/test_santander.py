from pathlib import Path

import pandas as pd

import shortlist

EXAMPLE = Path(__file__).parents[2] / "examples/santander.py"
PRODUCTS = [f"ind_p{number}_fin_ult1" for number in range(14)]


def snapshot(month):
    rows = {"fecha_dato": f"2016-0{month + 1}-28", "ncodpers": range(40), "age": " 35"}
    rows |= {"antiguedad": "     NA", "renta": 1e4, "sexo": "H", "segmento": "01 - TOP"}
    rows |= {"canal_entrada": "KAT", "nomprov": "RIOJA, LA", "ind_actividad_cliente": 1}
    return pd.DataFrame(rows)


def with_products(month):
    """Each customer starts with one product, and adds the next one every month."""
    rows = snapshot(month)
    held = {name: (at - rows.ncodpers) % 14 <= month for at, name in enumerate(PRODUCTS)}
    return rows.join(pd.DataFrame(held).astype(int))


def test_the_label_is_what_was_added_and_nothing_held_is_listed(tmp_path):
    pd.concat(map(with_products, range(4))).to_csv(tmp_path / "train_ver2.csv", index=False)
    snapshot(4).to_csv(tmp_path / "test_ver2.csv", index=False)
    sample = pd.DataFrame({"ncodpers": range(40), "added_products": PRODUCTS[0]})
    sample.to_csv(tmp_path / "sample_submission.csv", index=False)

    run = shortlist.run(shortlist.load(tmp_path, EXAMPLE), effort="quick", out=tmp_path / "out")

    assert len(run.competition().labels()) == 40
    for user, cell in pd.read_csv(run.submission()).itertuples(index=False):
        listed, held = cell.split(), {PRODUCTS[(user + month) % 14] for month in range(4)}
        assert len(listed) == 7
        assert not held & {*listed}
        assert listed[0] == PRODUCTS[(user + 4) % 14]
