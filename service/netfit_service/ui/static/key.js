// The API key, which is kept until the tab closes.

const STORED_AS = "netfit-key";

export const currentKey = () => sessionStorage.getItem(STORED_AS);
export const keepKey = (key) => sessionStorage.setItem(STORED_AS, key);
export const forgetKey = () => sessionStorage.removeItem(STORED_AS);
