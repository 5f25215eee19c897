// A chunk of its own, which the router loads when an article is first opened.
import { h, ref, watchEffect } from "vue";

export default {
  props: ["id"],
  setup(props) {
    const article = ref(null);
    watchEffect(async () => {
      const reply = await fetch(`api/articles/${props.id}.json`);
      article.value = await reply.json();
      document.title = article.value.title;
    });
    return () =>
      article.value
        ? h("article", [
            h("h1", article.value.title),
            ...article.value.paragraphs.map((paragraph) => h("p", paragraph)),
          ])
        : h("p", "Loading…");
  },
};
