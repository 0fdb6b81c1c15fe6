import threading

from rnnzoo.terminal import progress_bar, say


def test_a_log_gets_plain_lines_of_progress(monkeypatch, capsys):
    now = [0]
    monkeypatch.setattr("tqdm.std.time", lambda: now[0])
    with progress_bar("encoding", 7) as advance:
        for now[0] in range(10, 80, 10):
            advance(1)
    say("Done.")
    lines = ["encoding: 3 of 7, after 00:30", "encoding: 6 of 7, after 01:00", "Done.", ""]
    assert capsys.readouterr().err.split("\n") == lines


def test_progress_in_a_log_leaves_no_thread(capsys):
    before = set(threading.enumerate())
    for _ in range(3):
        with progress_bar("epoch", 1) as advance:
            advance(1)
    assert set(threading.enumerate()) <= before
