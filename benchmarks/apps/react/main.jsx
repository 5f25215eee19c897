import { useEffect, useState } from "react";
import { createRoot } from "react-dom/client";
import { Link, Route, Switch, useParams } from "wouter";
import "./main.css";

function useJson(url) {
  const [data, setData] = useState(null);
  useEffect(() => {
    fetch(url).then((reply) => reply.json()).then(setData);
  }, [url]);
  return data;
}

function Catalogue() {
  const catalogue = useJson("/api/catalogue.json");
  if (!catalogue) return <p>Loading…</p>;
  return (
    <article>
      <h1>Catalogue</h1>
      <p>{catalogue.welcome}</p>
      <ul>
        {catalogue.products.map(({ id, title }) => (
          <li key={id}><Link href={`/products/${id}`}>{title}</Link></li>
        ))}
      </ul>
    </article>
  );
}

function Product() {
  const product = useJson(`/api/products/${useParams().id}.json`);
  if (!product) return <p>Loading…</p>;
  return (
    <article>
      <title>{product.title}</title>
      <h1>{product.title}</h1>
      <div className="gallery">
        {product.images.map((image) => <img key={image} src={image} alt="" width="240" height="180" />)}
      </div>
      {product.paragraphs.map((paragraph) => <p key={paragraph}>{paragraph}</p>)}
      <p className="price">{product.price}</p>
    </article>
  );
}

createRoot(document.getElementById("root")).render(
  <>
    <header><nav><Link href="/">Harbour Goods</Link></nav></header>
    <main>
      <Switch>
        <Route path="/" component={Catalogue} />
        <Route path="/products/:id" component={Product} />
        <Route><p>There is no such page.</p></Route>
      </Switch>
    </main>
    <footer>Open every day but Monday.</footer>
  </>,
);
