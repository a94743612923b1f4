# atmaCup 16: the hotels that a session viewed are in one file, and the one that it booked in
# another. The submission has ten columns and no id, in the order of test_session.csv.
# The layout was recalled, not checked against the files.
import pandas as pd


def competition(data):
    views = pd.read_csv(data / "train_log.csv").assign(kind="view")
    bookings = pd.read_csv(data / "train_label.csv").assign(kind="booking")
    bookings["seq_no"] = bookings.session_id.map(views.groupby("session_id").seq_no.max() + 1)
    # The submission follows the order in which sessions first appear in the test's table.
    test = pd.read_csv(data / "test_session.csv").merge(
        pd.read_csv(data / "test_log.csv"), how="left"
    )
    events = {"user": "session_id", "item": "yad_no", "order": "seq_no", "kind": "kind"}
    hotels = {
        "categories": ["yad_type", "ken_cd", "lrg_cd", "sml_cd"],
        "numbers": ["total_room_cnt"],
    }
    return {
        "events": {"file": pd.concat([views, bookings]), **events},
        "items": {"file": "yado.csv", "id": "yad_no", **hotels},
        "holdout": {"take": "session", "test": test.assign(kind="view")},
        "tracks": {"main": {"users": "sample_submission.csv", "kind": "booking", "repeats": True}},
    }
