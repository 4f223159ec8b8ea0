"""A package with relative, circular and late imports, and a module beside it."""

FILES = {
    "shop/__init__.py": "",
    "shop/prices.py": """
        from __future__ import annotations
        import dataclasses
        from . import items  # circular
        RATE = 2  # a remark

        @dataclasses.dataclass
        class Price:
            cents: int

        def quote(item):
            import shop.extra.tax  # late, and in a folder without __init__.py
            assert isinstance(item, items.Item)
            return Price(shop.extra.tax.add(item.cents * RATE))
        """,
    "shop/items.py": """
        import shop.prices

        class Item:
            def __init__(self, cents): self.cents = cents
            def price(self): return shop.prices.quote(self)
        """,
    "shop/extra/tax.py": "from rounding import up\ndef add(cents): return up(cents * 1.1)",
    "shop/unused.py": "TOKEN = 'stays at home'",
    "rounding.py": "import math\ndef up(x): return math.ceil(round(x, 6))",
}


def write_project(processes, folder, **changes):
    """Each change replaces text in the file of that stem: prices=("RATE = 2", "RATE = 3")."""
    for name, text in FILES.items():
        old, new = changes.get(name.rpartition("/")[2].removesuffix(".py"), ("", ""))
        processes.write(f"{folder}/{name}", text.replace(old, new))
