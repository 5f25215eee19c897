"""What the practice shop sells. Nothing is random, so the docs can quote it."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Product:
    """Something that the shop sells."""

    name: str
    sku: str
    shelf: str
    cents: int
    stock: int
    material: str
    grams: int
    description: str

    @property
    def path(self) -> str:
        return "/products/" + self.name.lower().replace(" ", "-")


@dataclass(frozen=True)
class Order:
    """A purchase on the account's pages, which need a login."""

    number: int
    date: str
    products: tuple[Product, ...]

    @property
    def path(self) -> str:
        return f"/account/orders/{self.number}"

    @property
    def cents(self) -> int:
        return sum(product.cents for product in self.products)


# Name, cents, stock, material, grams, description.
_GOODS = {
    "kitchen": [
        ("Copper Kettle", 6400, 7, "Copper", 1100, "Boils two litres and whistles about it."),
        ("Bread Knife", 2850, 14, "Steel", 180, "Long teeth for a hard crust."),
        ("Iron Skillet", 3900, 9, "Cast iron", 2400, "Seasoned and ready for the hob or oven."),
        ("Pepper Mill", 2200, 0, "Beech", 260, "Five grinds, from dust to gravel."),
        ("Linen Apron", 3100, 21, "Linen", 240, "Crossed straps and two deep pockets."),
        ("Mixing Bowl", 1800, 16, "Stoneware", 1350, "Heavy enough to stay where you put it."),
        ("Coffee Pot", 3450, 5, "Enamel", 620, "Six cups, or two café-sized bowls."),
        ("Rolling Pin", 1400, 30, "Maple", 480, "Tapered at both ends for round pastry."),
        ("Butter Dish", 1250, 12, "Porcelain", 410, "Holds a whole block under a snug lid."),
        ("Tea Strainer", 650, 44, "Steel", 35, "Fine mesh that rests on any cup."),
    ],
    "garden": [
        ("Watering Can", 4200, 8, "Zinc", 1500, "Nine litres, with a brass rose."),
        ("Hand Trowel", 1600, 25, "Steel", 280, "Depth marks along the blade."),
        ("Pruning Shears", 3350, 11, "Steel", 230, "Clean cuts up to a thumb's width."),
        ("Bird Feeder", 1950, 6, "Cedar", 700, "A wide roof keeps the seed dry."),
        ("Seed Tin", 1100, 0, "Tin", 320, "Twelve dividers, one for each month."),
        ("Garden Twine", 450, 60, "Jute", 200, "A hundred metres that rot down by spring."),
        ("Clay Pot", 800, 38, "Terracotta", 1900, "Frost-proof, with its own saucer."),
        ("Rain Gauge", 1350, 13, "Glass", 150, "Reads in millimetres and inches."),
        ("Leaf Rake", 2700, 4, "Bamboo", 650, "Light, wide and kind to a lawn."),
        ("Kneeling Pad", 1500, 19, "Cork", 380, "Thick enough for a gravel path."),
    ],
    "study": [
        ("Fountain Pen", 4800, 10, "Resin", 22, "A medium nib and a piston filler."),
        ("Desk Lamp", 8900, 3, "Brass", 2100, "Two joints that stay where they are set."),
        ("Pocket Notebook", 550, 80, "Paper", 45, "Sixty-four dotted pages, sewn flat."),
        ("Letter Opener", 1200, 17, "Brass", 60, "Blunt to the hand, sharp to an envelope."),
        ("Book Stand", 2600, 9, "Walnut", 540, "Holds a dictionary open at any page."),
        ("Sand Timer", 1750, 0, "Glass", 210, "Twenty-five minutes, near enough."),
        ("Pencil Case", 1450, 23, "Canvas", 70, "Unrolls into a tray."),
        ("Blue Ink", 900, 35, "Glass", 160, "Fifty millilitres that dry in seconds."),
        ("Reading Glass", 2150, 8, "Glass", 130, "Three times larger, edge to edge."),
        ("World Globe", 12500, 2, "Paper", 1700, "Thirty centimetres across, on an oak foot."),
    ],
    "outdoors": [
        ("Storm Lantern", 3600, 12, "Steel", 520, "Burns for twenty hours in any wind."),
        ("Wool Blanket", 9500, 6, "Wool", 1600, "Warm even when it is damp."),
        ("Field Compass", 2900, 15, "Brass", 90, "A damped needle and a sighting mirror."),
        ("Camp Mug", 950, 52, "Enamel", 140, "Goes straight on the embers."),
        ("Day Pack", 7200, 7, "Canvas", 850, "Eighteen waxed litres with a roll top."),
        ("Steel Flask", 2750, 20, "Steel", 430, "Hot at breakfast, still hot at dusk."),
        ("Folding Stool", 3300, 0, "Ash", 980, "Three legs, for uneven ground."),
        ("Silk Hammock", 11000, 4, "Silk", 390, "Packs down to the size of a grapefruit."),
        ("Walking Stick", 2400, 18, "Hazel", 340, "Cut in winter and dried for a year."),
        ("Star Chart", 1050, 27, "Card", 55, "Turn the wheel to tonight's sky."),
    ],
}

SHELVES = {
    shelf: tuple(
        Product(name, f"{shelf[0].upper()}-{number}", shelf, cents, stock, material, grams, text)
        for number, (name, cents, stock, material, grams, text) in enumerate(goods, start=101)
    )
    for shelf, goods in _GOODS.items()
}
PRODUCTS = tuple(product for products in SHELVES.values() for product in products)
# The shelves after a visit to /tomorrow: one price is lower, one product is new and one has gone.
TOMORROW = SHELVES | {
    "kitchen": (
        replace(SHELVES["kitchen"][0], cents=5900),
        *SHELVES["kitchen"][1:],
        Product(
            "Tea Cosy", "K-111", "kitchen", 1400, 9, "Wool", 90, "Keeps a pot warm for an hour."
        ),
    ),
    "outdoors": SHELVES["outdoors"][:-1],
}
# Today's offers, each with its lower price in cents.
OFFERS = tuple((product, product.cents * 4 // 5) for product in PRODUCTS[::4])
ORDERS = (
    Order(1001, "2024-03-02", (PRODUCTS[0], PRODUCTS[9])),
    Order(1002, "2024-05-18", (PRODUCTS[11], PRODUCTS[15], PRODUCTS[16])),
    Order(1003, "2024-09-27", (PRODUCTS[37],)),
)
