"""jieba.lcut, a bound method of the default tokenizer, after a word was added to that.

Reported in https://github.com/hrwhisper/SpamMessage/issues/4
"""

import jieba

NEEDS = ["jieba"]


def build(tmp):
    (tmp / "words.txt").write_text("我们 50\n喜欢 40\n数据 30\n湖 20\n", encoding="utf-8")
    jieba.dt.tmp_dir = str(tmp)
    jieba.set_dictionary(str(tmp / "words.txt"))
    jieba.add_word("数据湖", 90)
    return jieba.lcut


def check(obj):
    assert obj("我们喜欢数据湖", HMM=False) == ["我们", "喜欢", "数据湖"]
