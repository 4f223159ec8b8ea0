"""A board game three moves in, whose reducer keeps only the constructor's arguments.

Reported in https://github.com/Farama-Foundation/PettingZoo/issues/1307
"""

from pettingzoo.classic.connect_four import connect_four

NEEDS = ["pettingzoo", "pygame"]


def build(tmp):
    game = connect_four.env()
    game.reset(seed=0)
    for column in (3, 0, 3):
        game.step(column)
    return game


def check(obj):
    assert obj.agent_selection == "player_1"
    assert obj.observe("player_1")["observation"].sum() == 3
    for column in (0, 3, 0, 3):
        obj.step(column)
    assert obj.rewards == {"player_0": 1, "player_1": -1}
