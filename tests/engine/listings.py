"""Made-up listings, whose price depends on a few words of their description."""

import numpy as np

FILLERS = [
    "house",
    "flat",
    "garden",
    "street",
    "near",
    "park",
    "school",
    "quiet",
    "room",
    "floor",
    "window",
    "door",
    "town",
    "old",
    "new",
]
LANGUAGES = {
    "english": (FILLERS, "renovated", "leaking", " "),
    "russian": (
        ["дом", "сад", "улица", "парк", "школа", "окно", "дверь", "город", "этаж"],
        "ремонт",
        "сырой",
        " ",
    ),
    "hindi": (["घर", "बगीचा", "सड़क", "पार्क", "खिड़की", "शहर", "कमरा"], "सुंदर", "पुराना", " "),
    "chinese": (["房子", "花园", "街道", "公园", "学校", "窗户", "城市"], "装修", "漏水", ""),
    "thai": (["บ้าน", "สวน", "ถนน", "โรงเรียน", "หน้าต่าง", "เมือง"], "ปรับปรุง", "น้ำรั่ว", ""),
    "korean": (["주택", "정원", "거리", "공원", "학교", "창문", "도시"], "수리", "누수", " "),
}


def listings(rows=400, seed=0, language="english"):
    """The noise has a deviation of 3, and the words explain one of 25."""
    random, (fillers, good, bad, space) = np.random.default_rng(seed), LANGUAGES[language]
    is_good, is_bad = random.random((2, rows)) < 0.4
    texts = [
        space.join(random.permutation([*random.choice(fillers, 7), *[good] * up, *[bad] * down]))
        for up, down in zip(is_good.tolist(), is_bad.tolist(), strict=True)
    ]
    area = random.uniform(30, 90, rows).round(1)
    price = 100 + area + 40 * is_good - 30 * is_bad + random.normal(0, 3, rows)
    return {"about": texts, "area": area, "price": price}
