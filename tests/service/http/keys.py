FULL, SECOND, PREDICT = "full-7c1e09b4", "second-52d8aa61", "predict-e3f6170d"
PAGE = "https://app.example"


def bearer(key):
    return {"Authorization": f"Bearer {key}"}
